/*
 * Checks sytrf's factors by the quadratic form x' A x, where x is the probe vector. This runs on
 * the host's staging threads, because sytrf does not apply an interchange to the earlier columns,
 * so its L is no triangle that cuBLAS could multiply by.
 */
#pragma once

#include "shim/backend/lapack/solve.h"

/* The factors must be in the caller's A. `product` is A x, and `scale` brings that near 1. */
bool indefinite_form_matches(struct solve *solve, int32_t *pivots, const void *product,
                             double scale, double tolerance);
