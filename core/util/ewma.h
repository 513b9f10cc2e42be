/* A measured speed, as a multiple of the one that was expected. */
#pragma once

#include "core/util/arith.h"

/* Zeroed until the first measurement. */
struct ewma {
    double ratio;
    double seconds; /* of measurement behind it */
};

#define EWMA_PRIOR_SECONDS 1e-3 /* what the expectation is worth */
#define EWMA_WINDOW_SECONDS 30e-3

static inline double ewma_read(const struct ewma *ewma, double if_unmeasured) {
    return ewma->seconds > 0 ? ewma->ratio : if_unmeasured;
}

/* Work that should have taken `expected` seconds took `taken`. */
static inline void ewma_add(struct ewma *ewma, double expected, double taken) {
    double before = larger(ewma->seconds, EWMA_PRIOR_SECONDS);
    ewma->ratio = (ewma_read(ewma, 1) * before + expected) / (before + taken);
    ewma->seconds = smaller(before + taken, EWMA_WINDOW_SECONDS);
}
