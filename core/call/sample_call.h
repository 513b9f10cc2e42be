/* Makes up a valid LAPACK call, for `blasx explain`, for self-tests and for warming up cuSOLVER. */
#pragma once

#include "core/call/lapack.h"

/* This holds pointers to its own members, so it must not be copied. */
struct sample_call {
    struct call call;
    struct lapack arguments;
    int64_t scalars[ARG_COUNT];
    char *arrays;
};

/*
 * Sets up a call with the routine, type and sizes of `sizes`. Each option gets the first letter
 * that lapack_table.h lists for it. No arrays are allocated.
 */
void sample_call_describe(struct sample_call *sample, const struct call *sizes);

/*
 * Allocates the arrays of a small square call, and fills them with input that suits every routine.
 * Returns false if memory is short. The caller frees `arrays`.
 */
bool sample_call_fill(struct sample_call *sample);
