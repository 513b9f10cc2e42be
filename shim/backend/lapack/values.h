/* Eigenvalues and singular values, which pass through the host to be put in order. */
#pragma once

#include "shim/backend/lapack/solve.h"

struct values {
    double *list; /* NULL unless the solve is live */
    int64_t count;
};

struct view new_values(struct solve *solve, int64_t count);

/* `direction` is 1 for rising order, and -1 for falling. */
struct values values_fetch(struct solve *solve, struct view view, int direction);

/* To the caller's W or S. */
void values_store(struct solve *solve, struct values values, struct span wanted);
