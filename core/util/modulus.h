/* Computes absolute values of elements without libm, which the library does not link. */
#pragma once

#include "core/util/arith.h"
#include "core/util/element.h"

static inline double square_root(double value) {
#if defined(__x86_64__)
    __asm__("sqrtsd %0, %0" : "+x"(value));
#else
    __asm__("fsqrt %d0, %d0" : "+w"(value));
#endif
    return value;
}

/* The result is not finite if either part is not. */
static inline double hypotenuse(double x, double y) {
    x = __builtin_fabs(x);
    y = __builtin_fabs(y);
    if (!(x > 0 && y > 0))
        return x + y;
    double most = larger(x, y), ratio = smaller(x, y) / most;
    return most * square_root(1 + ratio * ratio);
}

static inline double modulus_at(enum element type, const void *array, int64_t index) {
    if (!element_is_complex(type))
        return __builtin_fabs(real_at(type, array, index));
    return hypotenuse(real_at(type, array, 2 * index), real_at(type, array, 2 * index + 1));
}
