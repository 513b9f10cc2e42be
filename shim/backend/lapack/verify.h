/*
 * cuSOLVER's eigenvalue and polar drivers can be wrong without a word, as when a column's squares
 * underflow. So their results are tried on one vector, which takes a few passes over each matrix.
 */
#pragma once

#include "shim/backend/lapack/values.h"

/* Each holds a result to about LAPACK's own threshold, and is false unless the solve is live. */
bool is_orthonormal(struct solve *solve, struct view q);

/* Whether op(A) V = U diag(values). `form` is N or C, or L or U for a Hermitian A's triangle. */
bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u);
