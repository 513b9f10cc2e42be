/*
 * Computes QR with column pivoting, which cuSOLVER lacks, a block of columns at a time. A block's
 * pivots are those of a pivoted Cholesky factorisation of A' A, which needs only one column of A' A
 * for each pivot, and does not change A. cuSOLVER's geqrf then factorises the chosen columns.
 */
#pragma once

#include "shim/backend/lapack/reflectors.h"

struct pivoted_qr {
    struct reflectors factors;
    int64_t *order; /* the original index of each column; NULL unless the solve is live */
    int exponent;   /* that A's upload returned */
};

/* Takes the call's A and JPVT. The factors are checked, and so is the order of R's diagonal. */
struct pivoted_qr pivoted_qr_compute(struct solve *solve);

/* This must be a recipe's last step, because the caller's JPVT is not backed up. */
void pivoted_qr_store_order(struct solve *solve, const struct pivoted_qr *qr);
