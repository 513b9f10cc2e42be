/*
 * Factorises a matrix on the GPU, and checks the factors, since released versions of cuSOLVER have
 * got them silently wrong. The matrix is multiplied by a probe vector beforehand, and the factors
 * must give the same product. If they do not, the solve fails.
 */
#pragma once

#include "shim/backend/lapack/transfer.h"

struct factors {
    enum { FACTORS_LU, FACTORS_CHOLESKY, FACTORS_INDEFINITE, FACTORS_QR } kind;
    struct view a;     /* overwritten with the factors */
    struct view list;  /* the pivots, or tau */
    struct view probe; /* its columns are the probe, the factors' product and the matrix's */
    void *pivots;      /* on the host, once the factors have been checked */
};

/* The symmetric ones use the triangle that the call's uplo names. */
struct factors factorise_lu(struct solve *solve, struct view a);
struct factors factorise_cholesky(struct solve *solve, struct view a);
struct factors factorise_indefinite(struct solve *solve, struct view a);

/* `exponent` is what the upload returned. R is checked, but the stored reflectors are not. */
struct factors factorise_qr(struct solve *solve, struct view a, int exponent);

/*
 * A recipe calls one of these two, unless it checks its whole result. The second downloads `from`,
 * which hides the time of the check. An indefinite matrix needs that, to the caller's A.
 */
void factors_check(struct solve *solve, struct factors *factors);
void factors_check_and_download(struct solve *solve, struct factors *factors, struct view from,
                                struct triangle triangle, struct matrix to);
