/* An exponentially weighted moving average of a measured speed, relative to the expected one. */
#pragma once

#include "core/util/arith.h"

/* It starts zeroed, which means that nothing has been measured. */
struct ewma {
    double ratio;
    double seconds; /* the weight of the average so far */
};

#define EWMA_PRIOR_SECONDS 1e-3 /* the weight of the expected speed */
#define EWMA_WINDOW_SECONDS 30e-3

static inline double ewma_read(const struct ewma *ewma, double if_unmeasured) {
    return ewma->seconds > 0 ? ewma->ratio : if_unmeasured;
}

/* Adds a measurement: work that should have taken `expected` seconds took `taken`. */
static inline void ewma_add(struct ewma *ewma, double expected, double taken) {
    double before = larger(ewma->seconds, EWMA_PRIOR_SECONDS);
    ewma->ratio = (ewma_read(ewma, 1) * before + expected) / (before + taken);
    ewma->seconds = smaller(before + taken, EWMA_WINDOW_SECONDS);
}
