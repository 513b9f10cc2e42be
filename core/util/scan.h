/* Looks through elements in memory, by their bits, so that no floating-point mode matters. */
#pragma once

#include "core/util/element.h"

/* The largest stored exponent: 0 for zeros and denormals, all ones for NaN and infinity. */
int elements_top_exponent(enum element type, const void *start, size_t bytes);

static inline int exponent_of_infinity(enum element type) {
    return element_is_single(type) ? 0xFF : 0x7FF;
}

static inline bool elements_are_finite(enum element type, const void *start, size_t bytes) {
    return elements_top_exponent(type, start, bytes) < exponent_of_infinity(type);
}

/* Returns how many are not zero, and notes the positions of the first `capacity`. */
size_t elements_find_nonzeros(enum element type, const void *start, size_t count,
                              int32_t *positions, size_t capacity);
