/* A measured speed, as a multiple of the one that was expected. */
#pragma once

#include "core/util/arith.h"

/* Zeroed until the first measurement. */
struct gauge {
    double ratio;
    double seconds; /* of measurement behind it */
};

#define GAUGE_PRIOR_SECONDS 1e-3 /* what the expectation is worth */
#define GAUGE_MEMORY_SECONDS 30e-3

static inline double gauge_read(const struct gauge *gauge, double if_unmeasured) {
    return gauge->seconds > 0 ? gauge->ratio : if_unmeasured;
}

/* Work that should have taken `expected` seconds took `taken`. */
static inline void gauge_add(struct gauge *gauge, double expected, double taken) {
    double before = larger(gauge->seconds, GAUGE_PRIOR_SECONDS);
    gauge->ratio = (gauge_read(gauge, 1) * before + expected) / (before + taken);
    gauge->seconds = smaller(before + taken, GAUGE_MEMORY_SECONDS);
}
