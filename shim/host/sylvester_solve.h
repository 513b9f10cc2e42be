/*
 * Solves a triangular Sylvester equation by recursive halving, which puts nearly all of the
 * arithmetic in gemm. The CPU library's ?trsyl solves the small equations that are left.
 */
#pragma once

#include "shim/host/sylvester.h"

struct sylvester_kernels {
    trsyl_routine *trsyl;
    void (*gemm)(const struct sylvester_kernels *kernels, const struct call *call);
};

/* Below this, the recursion gains little with a fast gemm, and loses with the reference one. */
static inline bool sylvester_is_large(int64_t m, int64_t n) {
    return max64(m, n) >= 96;
}

/*
 * Solves a valid equation, with a scale of 1. Returns false, with C untouched, if the library would
 * perturb or scale it, if a number is not finite, or if memory is short.
 */
bool sylvester_solve(const struct sylvester *equation, const struct sylvester_kernels *kernels);
