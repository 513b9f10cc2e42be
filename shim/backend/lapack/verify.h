/*
 * Checks the results of cuSOLVER's eigenvalue and SVD drivers, which can be silently wrong, as when
 * a column's squares underflow. Most checks multiply by one or two vectors, and so take only a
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

/* Uploads a probe. Its elements are put in that `order` and weighted, unless those are NULL. */
struct view new_probe(struct solve *solve, int64_t count, const double *weights,
                      const int64_t *order);

/* The checks allow about LAPACK's own test threshold, and return false unless the solve is live. */

/* Compares two products of a probe with a matrix that has that many elements and that norm. */
bool products_agree(struct solve *solve, struct view one, struct view other, int64_t elements,
                    double norm);

bool is_orthonormal(struct solve *solve, struct view q);

/* Checks op(A) V = U diag(values). `form` is N or C, or L or U for a Hermitian A's triangle. */
bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u);

/*
 * Compares the 1-norms of a whole residual and of A, as LAPACK's tests do. This is for methods
 * that are expected to fail on some matrices, often in one direction, which a probe might miss.
 */
bool is_small_residual(struct solve *solve, struct view residual, struct view a);
