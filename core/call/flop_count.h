/* What a LAPACK call amounts to, in stages that each run at a speed of their own. */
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

/* Also for a call that was read from a trace, and has no arguments. */
struct flop_count flop_count_of(const struct call *call);
