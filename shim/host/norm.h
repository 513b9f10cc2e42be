/* Computes a matrix's largest sum of absolute values in a column or a row, on a team of threads. */
#pragma once

#include "core/call/view.h"

struct norm {
    struct view a;    /* a triangle without its diagonal has a diagonal of ones */
    bool sums_rows;   /* for the infinity norm */
    bool is_mirrored; /* the triangle stands for a symmetric or Hermitian matrix */
};

/*
 * Each sum is added up in order, as in the reference LAPACK, so the number of threads does not
 * affect the result. That is not finite if an element is not. This needs a few kilobytes of stack,
 * and returns what team_run does.
 */
int norm_on_team(const struct norm *norm, int threads, double *result);
