/* The routines that blasx knows, and the order of each one's arguments. */
#pragma once

/* BLAS. X(name, enumerator, signature, family, types) */
#define OPERATIONS(X)                                       \
    X(gemm, OP_GEMM, gemm, FAMILY_GENERAL, ALL_TYPES)       \
    X(gemmt, OP_GEMMT, gemmt, FAMILY_TRIANGULAR, ALL_TYPES) \
    X(syrk, OP_SYRK, syrk, FAMILY_TRIANGULAR, ALL_TYPES)    \
    X(herk, OP_HERK, syrk, FAMILY_TRIANGULAR, REAL_SCALARS) \
    X(syr2k, OP_SYR2K, syr2k, FAMILY_TRIANGULAR, ALL_TYPES) \
    X(her2k, OP_HER2K, syr2k, FAMILY_TRIANGULAR, REAL_BETA) \
    X(symm, OP_SYMM, symm, FAMILY_SIDED, ALL_TYPES)         \
    X(hemm, OP_HEMM, symm, FAMILY_SIDED, COMPLEX_TYPES)     \
    X(trmm, OP_TRMM, trsm, FAMILY_SIDED, ALL_TYPES)         \
    X(trsm, OP_TRSM, trsm, FAMILY_SIDED, ALL_TYPES)         \
    X(gemv, OP_GEMV, gemv, FAMILY_VECTOR, ALL_TYPES)        \
    X(symv, OP_SYMV, symv, FAMILY_VECTOR, ALL_TYPES)        \
    X(hemv, OP_HEMV, symv, FAMILY_VECTOR, COMPLEX_TYPES)    \
    X(trsv, OP_TRSV, trsv, FAMILY_VECTOR, ALL_TYPES)

/* LAPACK, in the same columns. Its signatures are in lapack_signatures.h. */
#define SOLVERS(X)                                          \
    X(getrf, OP_GETRF, getrf, FAMILY_LAPACK, ALL_TYPES)     \
    X(getrs, OP_GETRS, getrs, FAMILY_LAPACK, ALL_TYPES)     \
    X(gesv, OP_GESV, gesv, FAMILY_LAPACK, ALL_TYPES)        \
    X(getri, OP_GETRI, getri, FAMILY_LAPACK, ALL_TYPES)     \
    X(potrf, OP_POTRF, potrf, FAMILY_LAPACK, ALL_TYPES)     \
    X(potrs, OP_POTRS, potrs, FAMILY_LAPACK, ALL_TYPES)     \
    X(posv, OP_POSV, posv, FAMILY_LAPACK, ALL_TYPES)        \
    X(potri, OP_POTRI, potri, FAMILY_LAPACK, ALL_TYPES)     \
    X(sytrf, OP_SYTRF, sytrf, FAMILY_LAPACK, ALL_TYPES)     \
    X(sysv, OP_SYSV, sysv, FAMILY_LAPACK, ALL_TYPES)        \
    X(trtrs, OP_TRTRS, trtrs, FAMILY_LAPACK, ALL_TYPES)     \
    X(geqrf, OP_GEQRF, geqrf, FAMILY_LAPACK, ALL_TYPES)     \
    X(orgqr, OP_ORGQR, orgqr, FAMILY_LAPACK, REAL_TYPES)    \
    X(ungqr, OP_UNGQR, orgqr, FAMILY_LAPACK, COMPLEX_TYPES) \
    X(gels, OP_GELS, gels, FAMILY_LAPACK, ALL_TYPES)        \
    X(gelsd, OP_GELSD, gelsd, FAMILY_LAPACK, ALL_TYPES)     \
    X(syev, OP_SYEV, syev, FAMILY_LAPACK, REAL_TYPES)       \
    X(heev, OP_HEEV, syev, FAMILY_LAPACK, COMPLEX_TYPES)    \
    X(syevd, OP_SYEVD, syevd, FAMILY_LAPACK, REAL_TYPES)    \
    X(heevd, OP_HEEVD, syevd, FAMILY_LAPACK, COMPLEX_TYPES) \
    X(syevr, OP_SYEVR, syevr, FAMILY_LAPACK, REAL_TYPES)    \
    X(heevr, OP_HEEVR, syevr, FAMILY_LAPACK, COMPLEX_TYPES) \
    X(sygvd, OP_SYGVD, sygvd, FAMILY_LAPACK, REAL_TYPES)    \
    X(hegvd, OP_HEGVD, sygvd, FAMILY_LAPACK, COMPLEX_TYPES) \
    X(gesdd, OP_GESDD, gesdd, FAMILY_LAPACK, ALL_TYPES)     \
    X(gesvd, OP_GESVD, gesvd, FAMILY_LAPACK, ALL_TYPES)

/* X(letter, element, how CBLAS passes alpha, and beta, ...) */
#define REAL_TYPES(X, ...)                  \
    X(s, TYPE_S, float, float, __VA_ARGS__) \
    X(d, TYPE_D, double, double, __VA_ARGS__)
#define COMPLEX_TYPES(X, ...)                             \
    X(c, TYPE_C, const void *, const void *, __VA_ARGS__) \
    X(z, TYPE_Z, const void *, const void *, __VA_ARGS__)
#define ALL_TYPES(X, ...) REAL_TYPES(X, __VA_ARGS__) COMPLEX_TYPES(X, __VA_ARGS__)
#define REAL_SCALARS(X, ...)                \
    X(c, TYPE_C, float, float, __VA_ARGS__) \
    X(z, TYPE_Z, double, double, __VA_ARGS__)
#define REAL_BETA(X, ...)                          \
    X(c, TYPE_C, const void *, float, __VA_ARGS__) \
    X(z, TYPE_Z, const void *, double, __VA_ARGS__)

#define SIGNATURES(X) X(gemm) X(gemmt) X(syrk) X(syr2k) X(symm) X(trsm) X(gemv) X(symv) X(trsv)

/*
 * A signature calls P_OPTION, P_SIZE, P_SCALAR or P_MATRIX for each argument, by its name in
 * struct call. T and U are the C types of alpha and beta, for those who need them. A vector
 * and its increment are passed just as a matrix and its leading dimension are.
 */
// clang-format off
#define PRODUCT_OPERANDS(P, T, U) \
    P##_SCALAR(T, alpha) P##_MATRIX(A) P##_MATRIX(B) P##_SCALAR(U, beta) P##_MATRIX(C)
#define SIGNATURE_gemm(P, T, U) \
    P##_OPTION(trans_a) P##_OPTION(trans_b) P##_SIZE(m) P##_SIZE(n) P##_SIZE(k) \
    PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_gemmt(P, T, U) \
    P##_OPTION(uplo) P##_OPTION(trans_a) P##_OPTION(trans_b) P##_SIZE(n) P##_SIZE(k) \
    PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_syrk(P, T, U) \
    P##_OPTION(uplo) P##_OPTION(trans_a) P##_SIZE(n) P##_SIZE(k) \
    P##_SCALAR(T, alpha) P##_MATRIX(A) P##_SCALAR(U, beta) P##_MATRIX(C)
#define SIGNATURE_syr2k(P, T, U) \
    P##_OPTION(uplo) P##_OPTION(trans_a) P##_SIZE(n) P##_SIZE(k) PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_symm(P, T, U) \
    P##_OPTION(side) P##_OPTION(uplo) P##_SIZE(m) P##_SIZE(n) PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_trsm(P, T, U) \
    P##_OPTION(side) P##_OPTION(uplo) P##_OPTION(trans_a) P##_OPTION(diag) P##_SIZE(m) P##_SIZE(n) \
    P##_SCALAR(T, alpha) P##_MATRIX(A) P##_MATRIX(C)
#define SIGNATURE_gemv(P, T, U) P##_OPTION(trans_a) P##_SIZE(m) P##_SIZE(n) PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_symv(P, T, U) P##_OPTION(uplo) P##_SIZE(n) PRODUCT_OPERANDS(P, T, U)
#define SIGNATURE_trsv(P, T, U) \
    P##_OPTION(uplo) P##_OPTION(trans_a) P##_OPTION(diag) P##_SIZE(n) P##_MATRIX(A) P##_MATRIX(C)
// clang-format on
