/* Counts a call's arithmetic. LAPACK calls are counted by stage, since stages differ in speed. */
#pragma once

#include "core/call/lapack.h"

enum stage {
    STAGE_LU,
    STAGE_CHOLESKY,
    STAGE_INDEFINITE,
    STAGE_HERMITIAN_INDEFINITE,
    STAGE_INDEFINITE_SOLVE,
    STAGE_QR,
    STAGE_PIVOTED_QR,
    STAGE_INVERSE,
    STAGE_SUBSTITUTION,
    STAGE_ESTIMATE,
    STAGE_PRODUCTS, /* forming or applying an orthogonal matrix */
    STAGE_TRIDIAGONAL,
    STAGE_BIDIAGONAL,
    STAGE_SCHUR,
    STAGE_COUNT
};

struct flop_count {
    double flops[STAGE_COUNT]; /* real operations, by LAPACK's algorithms */
    double bytes_in, bytes_out;
};

/* Counts a LAPACK call. Its `lapack` may be NULL, as it is for a call read from a trace. */
struct flop_count flop_count_of(const struct call *call);

/* Returns the number of real floating-point operations in a BLAS or LAPACK call. */
double call_flops(const struct call *call);

/*
 * Returns the size that is compared with the cube of min_size, or at level 2 with its square. For
 * BLAS it is m * n * k.
 */
int64_t call_volume(const struct call *call);
