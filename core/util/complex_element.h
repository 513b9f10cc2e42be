/* Treats an element of any type as a double complex, so that host code is written only once. */
#pragma once

#include <complex.h>

#include "core/util/modulus.h"

static inline double complex complex_of(double real, double imaginary) {
    return (union {
               double parts[2];
               double complex value;
           }){{real, imaginary}}
        .value;
}

static inline double complex complex_at(enum element type, const void *array, int64_t index) {
    return element_is_complex(type)
               ? complex_of(real_at(type, array, 2 * index), real_at(type, array, 2 * index + 1))
               : real_at(type, array, index);
}

/* A real type takes only the real part. */
static inline void complex_store(enum element type, void *array, int64_t index,
                                 double complex value) {
    real_store(type, array, element_is_complex(type) ? 2 * index : index, creal(value));
    if (element_is_complex(type))
        real_store(type, array, 2 * index + 1, cimag(value));
}

static inline union scalar scalar_of_complex(enum element type, double complex value) {
    union scalar scalar = scalar_of(type, 0);
    complex_store(type, &scalar, 0, value);
    return scalar;
}

static inline double complex_square(double complex value) {
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static inline double complex_modulus(double complex value) {
    return hypotenuse(creal(value), cimag(value));
}

/* Returns the number of modulus 1 that has the same argument, or 1 for 0. */
static inline double complex complex_phase(double complex value) {
    double modulus = complex_modulus(value);
    return modulus > 0 ? value / modulus : 1;
}
