/*
 * Checks eigenvalues or singular values that have no vectors, against quantities that can be taken
 * from the matrix itself. These checks are weaker than those of vectors: errors that cancel can
 * pass, and so can errors in the small singular values of a nearly singular matrix. All return
 * false unless the solve is live.
 */
#pragma once

#include "shim/backend/lapack/values.h"

/* Checks the trace and the Frobenius norm of the Hermitian matrix in one triangle of `a`. */
bool are_eigenvalues(struct solve *solve, struct view a, char uplo, struct values values);

/* Checks the traces of A and of its square. `exponent` is what A's upload returned. */
bool are_general_eigenvalues(struct solve *solve, struct view a, int exponent,
                             const double complex *values);

/*
 * Checks the Frobenius norm of the upper triangular `r`, which shows errors in large values, and
 * its determinant, which shows errors in small ones. Below the diagonal, `r` must hold zeros.
 */
bool are_singular_values(struct solve *solve, struct view r, struct values values);
