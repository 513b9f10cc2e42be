/*
 * Factorises a Hermitian indefinite matrix as hetrf does, since cuSOLVER lacks that routine before
 * CUDA 13.4. The host reads each column and chooses its pivot, and cuBLAS does the arithmetic.
 */
#pragma once

#include "shim/backend/lapack/solve.h"

/* Overwrites the call's triangle of `a` with the factors, and `pivots` with 32-bit integers. */
void bunch_kaufman(struct solve *solve, struct view a, struct view pivots);
