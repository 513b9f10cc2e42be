/* How much arithmetic a call does. A LAPACK call has stages, each with a speed of its own. */
#pragma once

#include "core/call/lapack.h"

enum stage {
    STAGE_LU,
    STAGE_CHOLESKY,
    STAGE_INDEFINITE,
    STAGE_QR,
    STAGE_INVERSE,
    STAGE_SUBSTITUTION,
    STAGE_PRODUCTS, /* forming or applying an orthogonal matrix */
    STAGE_TRIDIAGONAL,
    STAGE_BIDIAGONAL,
    STAGE_COUNT
};

struct flop_count {
    double flops[STAGE_COUNT]; /* real operations, by LAPACK's algorithms */
    double bytes_in, bytes_out;
};

/* For a LAPACK call. It may be one that was read from a trace, and so has no arguments. */
struct flop_count flop_count_of(const struct call *call);

/* The real floating-point operations of any call. */
double call_flops(const struct call *call);

/* What is compared with the cube of min_size. For BLAS it is m * n * k. */
int64_t call_volume(const struct call *call);
