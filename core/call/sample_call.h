/* A LAPACK call that we make up: to explain, to test a GPU with, or to have cuSOLVER load. */
#pragma once

#include "core/call/lapack.h"

/* It points into itself, so it must not be copied. */
struct sample_call {
    struct call call;
    struct lapack arguments;
    int64_t scalars[ARG_COUNT];
    char *arrays;
};

/* Lower, not transposed, with the leading vectors. Its arrays are not there yet. */
void sample_call_describe(struct sample_call *sample, const struct call *sizes);

/* For a small square one: a matrix that suits every routine. The caller frees `arrays`. */
bool sample_call_fill(struct sample_call *sample);
