/*
 * Solves with the factors from sytrf or hetrf. LAPACK stores each column of L without the later
 * interchanges. Applying those gives A = P L D L' P', where L is a triangle that cuBLAS can use.
 */
#pragma once

#include "shim/backend/lapack/recipes.h"

struct indefinite {
    struct view l, inverse_d;
    int64_t *rows; /* with which each row was exchanged; NULL unless the solve is live */
};

/* Takes the call's A and pivots. A singular D fails the solve. */
struct indefinite indefinite_upload(struct solve *solve);

/* Solves L D L' X = B, and destroys B. Both must come from new_rhs, or have one column. */
void indefinite_substitute(struct solve *solve, const struct indefinite *factors, struct view b,
                           struct view x);

/* Multiplies a vector on the host by P', or with `backwards` by P. */
void indefinite_permute(const struct call *call, const struct indefinite *factors, void *vector,
                        bool backwards);
