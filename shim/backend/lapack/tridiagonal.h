/*
 * A tridiagonal matrix that the host fills in and the GPU multiplies by. It serves for any matrix
 * whose diagonal blocks have order 1 or 2, such as a real matrix's eigenvalues.
 */
#pragma once

#include "shim/backend/lapack/solve.h"

struct tridiagonal {
    void *band; /* three elements for each column, or NULL unless the solve is live */
    enum element type;
};

static inline double complex tridiagonal_at(struct tridiagonal t, int64_t row, int64_t col) {
    return complex_at(t.type, t.band, row + 2 * col + 1);
}

static inline void tridiagonal_set(struct tridiagonal t, int64_t row, int64_t col,
                                   double complex value) {
    complex_store(t.type, t.band, row + 2 * col + 1, value);
}

/* Returns zeros. The order is the call's n. */
struct tridiagonal tridiagonal_new(struct solve *solve);

/* The result is in band storage, and only tridiagonal_apply may use it. */
struct view tridiagonal_upload(struct solve *solve, struct tridiagonal t);

/* Computes product = T X, or with `side` R, X T. */
void tridiagonal_apply(struct solve *solve, struct view t, char side, struct view x,
                       struct view product);

/*
 * These move the three middle diagonals of a full matrix. They also touch an element before its
 * first and one after its last, for which new_with_margins leaves room.
 */
struct view new_with_margins(struct solve *solve);
struct tridiagonal tridiagonal_fetch(struct solve *solve, struct view from);
void tridiagonal_send(struct solve *solve, struct tridiagonal t, struct view to);
