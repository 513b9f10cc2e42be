/*
 * Checks the results of cuSOLVER's eigenvalue and SVD drivers, which can be silently wrong, as when
 * a column's squares underflow. Each check multiplies by one or two vectors, so it takes only a
 * few passes over each matrix.
 */
#pragma once

#include "shim/backend/lapack/values.h"

/*
 * The error allowed in a probe is this many unit roundoffs times the square root of the order. Good
 * results reach about a fifth of that. An error that is confined to one vector or value passes up
 * to this many roundoffs times the order.
 */
#define TOLERATED_ROUNDOFFS 16.0

/* Returns a pseudo-random element of either sign that is never small. The mean square is near 1. */
double probe_at(int64_t index);

/*
 * Both checks allow about LAPACK's own test threshold, and return false unless the solve is live.
 */
bool is_orthonormal(struct solve *solve, struct view q);

/* Checks op(A) V = U diag(values). `form` is N or C, or L or U for a Hermitian A's triangle. */
bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u);
