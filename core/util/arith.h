/* Helpers for sizes and rates, which are never negative. */
#pragma once

#include <stdint.h>

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define MILLION 1000000
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t low, int64_t high) {
    return min64(max64(value, low), high);
}

static inline int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/* Returns value * part / whole, rounded up. The product cannot overflow. */
static inline int64_t scale_up(int64_t value, int64_t part, int64_t whole) {
    return (int64_t)(((__int128)value * part + whole - 1) / whole);
}

static inline double larger(double a, double b) {
    return a > b ? a : b;
}

static inline double smaller(double a, double b) {
    return a < b ? a : b;
}

/* Returns a * b * c, or INT64_MAX if that overflows. */
static inline int64_t volume_of(int64_t a, int64_t b, int64_t c) {
    int64_t volume;
    if (__builtin_mul_overflow(a, b, &volume) || __builtin_mul_overflow(volume, c, &volume))
        return INT64_MAX;
    return volume;
}
