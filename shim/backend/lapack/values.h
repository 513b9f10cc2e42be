/* Brings eigenvalues and singular values to the host, where they are sorted for the caller. */
#pragma once

#include "shim/backend/lapack/solve.h"

struct values {
    double *list; /* NULL unless the solve is live */
    int64_t count;
};

struct view new_values(struct solve *solve, int64_t count);

/* Downloads and sorts the values. `direction` is 1 for ascending order, and -1 for descending. */
struct values values_fetch(struct solve *solve, struct view view, int direction);

/* Returns the largest magnitude, or 1 unless the solve was live. */
double values_largest(struct values values);

/* Stores the wanted values in the caller's W or S. Any value that is not finite fails the solve. */
void values_store(struct solve *solve, struct values values, struct span wanted);
