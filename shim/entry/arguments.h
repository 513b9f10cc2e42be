/* Turns each routine's raw arguments into a call. Row-major order and integer width end here. */
#pragma once

#include "shim/cpu/signatures.h"
#include "shim/dispatch.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR = 102, CBLAS_LEFT = 141 };

static inline int64_t integer_at(bool wide, const void *address) {
    return wide ? *(const int64_t *)address : *(const int32_t *)address;
}

static inline int64_t integer_of(bool wide, int64_t passed) {
    return wide ? passed : (int32_t)passed;
}

/* These fill in `request->call`, whose operation and type are already set. */
void read_fortran_gemm(struct request *request, FORTRAN_PARAMETERS_gemm);
void read_fortran_trsm(struct request *request, FORTRAN_PARAMETERS_trsm);
void read_cblas_gemm(struct request *request, CBLAS_PARAMETERS_gemm(const void *));
void read_cblas_trsm(struct request *request, CBLAS_PARAMETERS_trsm(const void *));
