/*
 * Each routine's parameters, in a form that serves both integer widths.
 *
 * Fortran passes every integer by address, and appends the length of each string. A C caller
 * often leaves the lengths out; we then pass on whatever lies in their place, just as the library
 * would have found it, and never write there.
 *
 * CBLAS passes integers in 64-bit registers and stack slots whatever their width, so int64_t
 * forwards either kind intact. The upper half of a 32-bit one is garbage.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FORTRAN_PARAMETERS_gemm                                                                  \
    const char *trans_a, const char *trans_b, const void *m, const void *n, const void *k,       \
        const void *alpha, void *a, const void *lda, void *b, const void *ldb, const void *beta, \
        void *c, const void *ldc, size_t length1, size_t length2
#define FORTRAN_ARGUMENTS_gemm \
    trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, length1, length2

#define FORTRAN_PARAMETERS_trsm                                                               \
    const char *side, const char *uplo, const char *trans_a, const char *diag, const void *m, \
        const void *n, const void *alpha, void *a, const void *lda, void *c, const void *ldc, \
        size_t length1, size_t length2, size_t length3, size_t length4
#define FORTRAN_ARGUMENTS_trsm \
    side, uplo, trans_a, diag, m, n, alpha, a, lda, c, ldc, length1, length2, length3, length4

/* Real scalars come by value and complex ones by address, hence the parameter. */
#define CBLAS_PARAMETERS_gemm(scalar)                                                            \
    int order, int trans_a, int trans_b, int64_t m, int64_t n, int64_t k, scalar alpha, void *a, \
        int64_t lda, void *b, int64_t ldb, scalar beta, void *c, int64_t ldc
#define CBLAS_ARGUMENTS_gemm(pass) \
    order, trans_a, trans_b, m, n, k, pass(alpha), a, lda, b, ldb, pass(beta), c, ldc

#define CBLAS_PARAMETERS_trsm(scalar)                                                         \
    int order, int side, int uplo, int trans_a, int diag, int64_t m, int64_t n, scalar alpha, \
        void *a, int64_t lda, void *c, int64_t ldc
#define CBLAS_ARGUMENTS_trsm(pass) \
    order, side, uplo, trans_a, diag, m, n, pass(alpha), a, lda, c, ldc
