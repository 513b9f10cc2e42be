/* Finds the numerical rank from a pivoted QR, by Bischof's incremental condition estimation. */
#pragma once

#include "shim/backend/lapack/solve.h"

/*
 * Returns the order of the largest leading triangle of `r`, on the host, whose estimated condition
 * number is at most 1 / `rcond`. Returns 0 unless the solve is live.
 */
int64_t rank_estimate(struct solve *solve, struct view r, double rcond);
