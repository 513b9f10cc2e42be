/* Predicts how long a call takes on the GPUs, copies included. Nothing here touches a matrix. */
#pragma once

#include "core/call/sparsity.h"
#include "shim/plan/plan.h"

/* How the call would run. All zero means that every operand is staged, with no plan made yet. */
struct method {
    const struct plan *plans;   /* one for each card; they give the more exact prediction */
    struct cached_input cached; /* an input that is on the first card already */

    /* These are for an input in CSR form. */
    const struct sparsity *sparsity;
    bool needs_conversion; /* from the dense matrix */
    double rated_f32;      /* the card's single-precision rating, which scales cuSPARSE's times */
    int64_t tile;
};

#define ALL_STAGED ((struct method){0})

static inline struct method with_resident(enum operand operand) {
    return (struct method){.cached = {.form = CACHED_DENSE, .operand = operand}};
}

/* Takes any BLAS or LAPACK call. LAPACK runs on the machine's first card. */
double predict_seconds(const struct call *call, const struct machine *machine,
                       struct method method);

/* Returns the time to make this many bytes resident on the machine's first card. */
double predict_upload_seconds(int64_t bytes, const struct machine *machine);
