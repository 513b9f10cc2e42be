/*
 * Checks eigenvalues or singular values that have no vectors, against quantities that can be taken
 * from the matrix itself. An error in one value passes up to about LAPACK's own test threshold.
 * Both checks return false unless the solve is live.
 */
#pragma once

#include "shim/backend/lapack/values.h"

/* Checks the trace and the Frobenius norm of the Hermitian matrix in one triangle of `a`. */
bool are_eigenvalues(struct solve *solve, struct view a, char uplo, struct values values);

/*
 * Checks the Frobenius norm of the upper triangular `r`, which shows errors in large values, and
 * its determinant, which shows errors in small ones. Below the diagonal, `r` must hold zeros.
 */
bool are_singular_values(struct solve *solve, struct view r, struct values values);
