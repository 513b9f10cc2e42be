/*
 * The arguments of each LAPACK routine, in order. A signature calls O for an option, which has a
 * hidden length, C for what only complex types take, and X for the rest. Names are LAPACK's, but:
 * `values` is W or S, `u` is also Z, and `found` is RANK, or the M that counts eigenvalues.
 */
#pragma once

// clang-format off
#define LAPACK_ARGUMENTS(X) \
    X(uplo) X(trans) X(diag) X(jobz) X(jobu) X(jobvt) X(range) X(itype) X(m) X(n) X(k) X(nrhs) \
    X(lda) X(ldb) X(ldu) X(ldvt) X(il) X(iu) X(lwork) X(lrwork) X(liwork) X(found) X(info) \
    X(pivots) X(support) X(iwork) X(vl) X(vu) X(abstol) X(rcond) X(a) X(b) X(u) X(vt) X(tau) \
    X(values) X(work) X(rwork)

#define LAPACK_SIGNATURES(X) \
    X(getrf) X(getrs) X(gesv) X(getri) X(potrf) X(potrs) X(posv) X(potri) X(sytrf) X(sysv) \
    X(trtrs) X(geqrf) X(orgqr) X(gels) X(gelsd) X(syev) X(syevd) X(syevr) X(sygvd) X(gesdd) \
    X(gesvd)

#define LAPACK_getrf(X, O, C) X(m) X(n) X(a) X(lda) X(pivots) X(info)
#define LAPACK_getrs(X, O, C) O(trans) X(n) X(nrhs) X(a) X(lda) X(pivots) X(b) X(ldb) X(info)
#define LAPACK_gesv(X, O, C) X(n) X(nrhs) X(a) X(lda) X(pivots) X(b) X(ldb) X(info)
#define LAPACK_getri(X, O, C) X(n) X(a) X(lda) X(pivots) X(work) X(lwork) X(info)
#define LAPACK_potrf(X, O, C) O(uplo) X(n) X(a) X(lda) X(info)
#define LAPACK_potrs(X, O, C) O(uplo) X(n) X(nrhs) X(a) X(lda) X(b) X(ldb) X(info)
#define LAPACK_posv LAPACK_potrs
#define LAPACK_potri LAPACK_potrf
#define LAPACK_sytrf(X, O, C) O(uplo) X(n) X(a) X(lda) X(pivots) X(work) X(lwork) X(info)
#define LAPACK_sysv(X, O, C) \
    O(uplo) X(n) X(nrhs) X(a) X(lda) X(pivots) X(b) X(ldb) X(work) X(lwork) X(info)
#define LAPACK_trtrs(X, O, C) O(uplo) O(trans) O(diag) X(n) X(nrhs) X(a) X(lda) X(b) X(ldb) X(info)
#define LAPACK_geqrf(X, O, C) X(m) X(n) X(a) X(lda) X(tau) X(work) X(lwork) X(info)
#define LAPACK_orgqr(X, O, C) X(m) X(n) X(k) X(a) X(lda) X(tau) X(work) X(lwork) X(info)
#define LAPACK_gels(X, O, C) \
    O(trans) X(m) X(n) X(nrhs) X(a) X(lda) X(b) X(ldb) X(work) X(lwork) X(info)
#define LAPACK_gelsd(X, O, C) \
    X(m) X(n) X(nrhs) X(a) X(lda) X(b) X(ldb) X(values) X(rcond) X(found) X(work) X(lwork) \
    C(rwork) X(iwork) X(info)
#define LAPACK_syev(X, O, C) \
    O(jobz) O(uplo) X(n) X(a) X(lda) X(values) X(work) X(lwork) C(rwork) X(info)
#define LAPACK_syevd(X, O, C) \
    O(jobz) O(uplo) X(n) X(a) X(lda) X(values) X(work) X(lwork) C(rwork) C(lrwork) X(iwork) \
    X(liwork) X(info)
#define LAPACK_syevr(X, O, C) \
    O(jobz) O(range) O(uplo) X(n) X(a) X(lda) X(vl) X(vu) X(il) X(iu) X(abstol) X(found) \
    X(values) X(u) X(ldu) X(support) X(work) X(lwork) C(rwork) C(lrwork) X(iwork) X(liwork) \
    X(info)
#define LAPACK_sygvd(X, O, C) \
    X(itype) O(jobz) O(uplo) X(n) X(a) X(lda) X(b) X(ldb) X(values) X(work) X(lwork) C(rwork) \
    C(lrwork) X(iwork) X(liwork) X(info)
#define LAPACK_gesdd(X, O, C) \
    O(jobz) X(m) X(n) X(a) X(lda) X(values) X(u) X(ldu) X(vt) X(ldvt) X(work) X(lwork) C(rwork) \
    X(iwork) X(info)
#define LAPACK_gesvd(X, O, C) \
    O(jobu) O(jobvt) X(m) X(n) X(a) X(lda) X(values) X(u) X(ldu) X(vt) X(ldvt) X(work) X(lwork) \
    C(rwork) X(info)
// clang-format on
