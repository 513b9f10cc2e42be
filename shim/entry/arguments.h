/* Turns BLAS's raw arguments into a call. Row-major order and BLAS's integer width end here. */
#pragma once

#include "shim/cpu/abi.h"
#include "shim/dispatch/dispatch.h"

enum { CBLAS_LEFT = 141 };

/* X(..., prefix, suffix) for each way in which libraries decorate a name. */
#define DECORATIONS(X, ...) \
    X(__VA_ARGS__, , ) X(__VA_ARGS__, , 64_) X(__VA_ARGS__, scipy_, ) X(__VA_ARGS__, scipy_, 64_)

static inline int64_t integer_at(bool ilp64, const void *address) {
    return ilp64 ? *(const int64_t *)address : *(const int32_t *)address;
}

static inline int64_t integer_of(bool ilp64, int64_t passed) {
    return ilp64 ? passed : (int32_t)passed;
}

/* These fill in `request->call`, whose operation and type are already set. */
#define DECLARE_READERS(signature)                                                         \
    void read_fortran_##signature(struct request *request, FORTRAN_PARAMETERS(signature)); \
    void read_cblas_##signature(struct request *request,                                   \
                                CBLAS_PARAMETERS(signature, const void *, const void *));
SIGNATURES(DECLARE_READERS)
