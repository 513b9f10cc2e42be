/*
 * The LAPACK routines that blasx covers, one row each. The exports, the settings, the trace and
 * the checks of arguments all follow from this table. A row has these columns:
 *
 *   name       ANY for a routine with one name, or PAIR for a real and a complex name. MIRRORED is
 *              for a symmetric routine in all types, and its Hermitian form.
 *   arguments  In LAPACK's order, each with its intent. An OPTION lists the letters that it
 *              accepts, and a sample call uses the first. REAL and COMPLEX mark an argument that
 *              only those types take.
 *   flops      An expression for the flop count, evaluated in flop_count.c.
 *   workspace  An expression for the least workspace that LAPACK documents, in workspace.c.
 *   rule       What must hold beyond the rules that check.c has for each argument's name.
 */
#pragma once

// clang-format off
#define LAPACK_ROUTINES(X) \
    ANY(X, getrf, IN(m) IN(n) INOUT(a) IN(lda) OUT(pivots) OUT(info), \
        lu(s), NO_WORKSPACE, NO_RULE) \
    ANY(X, getrs, OPT_TRANS IN(n) IN(nrhs) IN(a) IN(lda) IN(pivots) INOUT(b) IN(ldb) OUT(info), \
        with_solve(reads(s.area), 2, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, gesv, IN(n) IN(nrhs) INOUT(a) IN(lda) OUT(pivots) INOUT(b) IN(ldb) OUT(info), \
        with_solve(lu(s), 2, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, getri, IN(n) INOUT(a) IN(lda) IN(pivots) WORK_AND_LENGTH OUT(info), \
        in_place(STAGE_INVERSE, 4 * s.cube / 3, s.area), work(call->n), NO_RULE) \
    ANY(X, gecon, OPT_NORM IN(n) IN(a) IN(lda) IN(anorm) ESTIMATE_AND_WORKSPACES OUT(info), \
        estimate(s.area, 2 * s.area), iwork(call->n), NO_RULE) \
    ANY(X, potrf, OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(info), \
        on_triangle(STAGE_CHOLESKY, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, potrs, OPT_UPLO IN(n) IN(nrhs) IN(a) IN(lda) INOUT(b) IN(ldb) OUT(info), \
        with_solve(reads(s.area / 2), 2, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, posv, OPT_UPLO IN(n) IN(nrhs) INOUT(a) IN(lda) INOUT(b) IN(ldb) OUT(info), \
        with_solve(on_triangle(STAGE_CHOLESKY, s), 2, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, potri, OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(info), \
        in_place(STAGE_INVERSE, 2 * s.cube / 3, s.area / 2), NO_WORKSPACE, NO_RULE) \
    ANY(X, pocon, OPT_UPLO IN(n) IN(a) IN(lda) IN(anorm) ESTIMATE_AND_WORKSPACES OUT(info), \
        estimate(s.area / 2, 2 * s.area), iwork(call->n), NO_RULE) \
    ANY(X, lauum, OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(info), \
        on_triangle(STAGE_INVERSE, s), NO_WORKSPACE, NO_RULE) \
    MIRRORED(X, sytrf, hetrf, OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(pivots) WORK_AND_LENGTH \
                              OUT(info), \
        indefinite(call, s), work(1), NO_RULE) \
    MIRRORED(X, sytrs, hetrs, OPT_UPLO IN(n) IN(nrhs) IN(a) IN(lda) IN(pivots) INOUT(b) IN(ldb) \
                              OUT(info), \
        indefinite_solve(s), NO_WORKSPACE, NO_RULE) \
    MIRRORED(X, sysv, hesv, OPT_UPLO IN(n) IN(nrhs) INOUT(a) IN(lda) OUT(pivots) INOUT(b) IN(ldb) \
                            WORK_AND_LENGTH OUT(info), \
        with_solve(indefinite(call, s), 2, s), work(1), NO_RULE) \
    MIRRORED(X, sytri, hetri, OPT_UPLO IN(n) INOUT(a) IN(lda) IN(pivots) OUT(work) OUT(info), \
        in_place(STAGE_INDEFINITE_SOLVE, 2 * s.cube / 3, s.area / 2), NO_WORKSPACE, NO_RULE) \
    MIRRORED(X, sycon, hecon, OPT_UPLO IN(n) IN(a) IN(lda) IN(pivots) IN(anorm) OUT(rcond) \
                              OUT(work) REAL(OUT(iwork)) OUT(info), \
        indefinite_estimate(s), iwork(call->n), NO_RULE) \
    ANY(X, trtrs, OPT_UPLO OPT_TRANS OPT_DIAG IN(n) IN(nrhs) IN(a) IN(lda) INOUT(b) IN(ldb) \
                  OUT(info), \
        with_solve(reads(s.area / 2), 1, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, trtri, OPT_UPLO OPT_DIAG IN(n) INOUT(a) IN(lda) OUT(info), \
        on_triangle(STAGE_INVERSE, s), NO_WORKSPACE, NO_RULE) \
    ANY(X, trcon, OPT_NORM OPT_UPLO OPT_DIAG IN(n) IN(a) IN(lda) ESTIMATE_AND_WORKSPACES \
                  OUT(info), \
        estimate(s.area / 2, s.area), iwork(call->n), NO_RULE) \
    ANY(X, geqrf, IN(m) IN(n) INOUT(a) IN(lda) OUT(tau) WORK_AND_LENGTH OUT(info), \
        qr(s), work(call->n), NO_RULE) \
    PAIR(X, orgqr, ungqr, IN(m) IN(n) IN(k) INOUT(a) IN(lda) IN(tau) WORK_AND_LENGTH OUT(info), \
        forming_q(s), work(call->n), RULE(n, call->n <= call->m)) \
    PAIR(X, ormqr, unmqr, OPTION(side, "LR") OPT_ADJOINT IN(m) IN(n) IN(k) IN(a) IN(lda) IN(tau) \
                          INOUT(b) IN(ldb) WORK_AND_LENGTH OUT(info), \
        applying_q(call, s), work(call->side == 'L' ? call->n : call->m), NO_RULE) \
    ANY(X, gelqf, IN(m) IN(n) INOUT(a) IN(lda) OUT(tau) WORK_AND_LENGTH OUT(info), \
        qr(s), work(call->m), NO_RULE) \
    PAIR(X, orglq, unglq, IN(m) IN(n) IN(k) INOUT(a) IN(lda) IN(tau) WORK_AND_LENGTH OUT(info), \
        forming_q(s), work(call->m), RULE(n, call->n >= call->m) && RULE(k, call->k <= call->m)) \
    ANY(X, geqp3, IN(m) IN(n) INOUT(a) IN(lda) INOUT(columns) OUT(tau) WORK_AND_LENGTH \
                  COMPLEX(OUT(rwork)) OUT(info), \
        pivoted_qr(s), work((s.is_complex ? 1 : 3) * call->n + 1), NO_RULE) \
    ANY(X, gels, OPT_ADJOINT IN(m) IN(n) IN(nrhs) INOUT(a) IN(lda) INOUT(b) IN(ldb) \
                 WORK_AND_LENGTH OUT(info), \
        with_solve(qr(s), 4, s), work(s.least + max64(s.least, call->k)), NO_RULE) \
    ANY(X, gelsd, IN(m) IN(n) IN(nrhs) INOUT(a) IN(lda) INOUT(b) IN(ldb) OUT(values) IN(rcond) \
                  OUT(found) WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(iwork) OUT(info), \
        with_solve(svd(call, s), 4, s), for_gelsd(s, call->k), NO_RULE) \
    ANY(X, gelss, IN(m) IN(n) IN(nrhs) INOUT(a) IN(lda) INOUT(b) IN(ldb) OUT(values) IN(rcond) \
                  OUT(found) WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(info), \
        with_solve(svd(call, s), 4, s), for_gelss(s, call->k), NO_RULE) \
    ANY(X, gelsy, IN(m) IN(n) IN(nrhs) INOUT(a) IN(lda) INOUT(b) IN(ldb) INOUT(columns) IN(rcond) \
                  OUT(found) WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(info), \
        with_solve(pivoted_qr(s), 4, s), for_gelsy(s, call->n, call->k), NO_RULE) \
    PAIR(X, syev, heev, OPT_JOBZ OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(values) WORK_AND_LENGTH \
                        COMPLEX(OUT(rwork)) OUT(info), \
        eigenproblem(call, s), for_syev(s), NO_RULE) \
    PAIR(X, syevd, heevd, OPT_JOBZ OPT_UPLO IN(n) INOUT(a) IN(lda) OUT(values) THREE_WORKSPACES \
                          OUT(info), \
        eigenproblem(call, s), for_syevd(s, call->wants_vectors), NO_RULE) \
    PAIR(X, syevr, heevr, OPT_JOBZ OPT_RANGE OPT_UPLO IN(n) INOUT(a) IN(lda) SELECTED_PAIRS \
                          OUT(support) THREE_WORKSPACES OUT(info), \
        eigenproblem(call, s), for_syevr(s), NO_RULE) \
    PAIR(X, syevx, heevx, OPT_JOBZ OPT_RANGE OPT_UPLO IN(n) INOUT(a) IN(lda) SELECTED_PAIRS \
                          WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(iwork) OUT(failures) OUT(info), \
        eigenproblem(call, s), for_syevx(s), NO_RULE) \
    PAIR(X, sygv, hegv, IN(itype) OPT_JOBZ OPT_UPLO IN(n) INOUT(a) IN(lda) INOUT(b) IN(ldb) \
                        OUT(values) WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(info), \
        eigenproblem(call, s), for_syev(s), NO_RULE) \
    PAIR(X, sygvd, hegvd, IN(itype) OPT_JOBZ OPT_UPLO IN(n) INOUT(a) IN(lda) INOUT(b) IN(ldb) \
                          OUT(values) THREE_WORKSPACES OUT(info), \
        eigenproblem(call, s), for_syevd(s, call->wants_vectors), NO_RULE) \
    PAIR(X, sygvx, hegvx, IN(itype) OPT_JOBZ OPT_RANGE OPT_UPLO IN(n) INOUT(a) IN(lda) INOUT(b) \
                          IN(ldb) SELECTED_PAIRS WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(iwork) \
                          OUT(failures) OUT(info), \
        eigenproblem(call, s), for_syevx(s), NO_RULE) \
    ANY(X, geev, OPTION(jobvl, "NV") OPT_JOBZ IN(n) INOUT(a) IN(lda) OUT(values) \
                 REAL(OUT(imaginary)) OUT(left) IN(ldleft) OUT(u) IN(ldu) WORK_AND_LENGTH \
                 COMPLEX(OUT(rwork)) OUT(info), \
        schur(call, s), work((s.is_complex ? 2 : 3 + call->wants_vectors) * s.least), NO_RULE) \
    ANY(X, gees, OPT_JOBZ OPTION(sort, "NS") IN(select) IN(n) INOUT(a) IN(lda) OUT(found) \
                 OUT(values) REAL(OUT(imaginary)) OUT(u) IN(ldu) WORK_AND_LENGTH \
                 COMPLEX(OUT(rwork)) OUT(bwork) OUT(info), \
        schur(call, s), work((s.is_complex ? 2 : 3) * s.least), NO_RULE) \
    ANY(X, gesdd, OPTION(jobz, "SAON") IN(m) IN(n) INOUT(a) IN(lda) OUT(values) OUT(u) IN(ldu) \
                  OUT(vt) IN(ldvt) WORK_AND_LENGTH COMPLEX(OUT(rwork)) OUT(iwork) OUT(info), \
        svd(call, s), for_gesdd(s, lapack_option(call->lapack, ARG_jobz)), NO_RULE) \
    ANY(X, gesvd, OPTION(jobu, "SAON") OPTION(jobvt, "SAON") IN(m) IN(n) INOUT(a) IN(lda) \
                  OUT(values) OUT(u) IN(ldu) OUT(vt) IN(ldvt) WORK_AND_LENGTH COMPLEX(OUT(rwork)) \
                  OUT(info), \
        svd(call, s), for_gesvd(s), RULE(jobvt, jobs.u != 'O' || jobs.vt != 'O'))

/*
 * X(name, kind) for every argument in the table. The names are LAPACK's, except for these:
 *
 *   values    W, WR or S    u        also Z, VR or VS       found     RANK, SDIM, or eigenvalues' M
 *   imaginary WI            jobz     also JOBVR or JOBVS    columns   JPVT
 *   left      geev's VL     b        also ormqr's C         failures  IFAIL
 */
#define LAPACK_ARGUMENTS(X) \
    X(uplo, OPTION) X(trans, OPTION) X(diag, OPTION) X(jobz, OPTION) X(jobu, OPTION) \
    X(jobvt, OPTION) X(jobvl, OPTION) X(range, OPTION) X(norm, OPTION) X(side, OPTION) \
    X(sort, OPTION) \
    X(itype, SIZE) X(m, SIZE) X(n, SIZE) X(k, SIZE) X(nrhs, SIZE) \
    X(lda, SIZE) X(ldb, SIZE) X(ldu, SIZE) X(ldvt, SIZE) X(ldleft, SIZE) \
    X(il, INTEGER) X(iu, INTEGER) X(lwork, INTEGER) X(lrwork, INTEGER) X(liwork, INTEGER) \
    X(found, INTEGER) X(info, INTEGER) \
    X(pivots, INTEGER_ARRAY) X(columns, INTEGER_ARRAY) X(support, INTEGER_ARRAY) \
    X(failures, INTEGER_ARRAY) X(iwork, INTEGER_ARRAY) X(bwork, INTEGER_ARRAY) \
    X(vl, REAL) X(vu, REAL) X(abstol, REAL) X(rcond, REAL) X(anorm, REAL) \
    X(a, ARRAY) X(b, ARRAY) X(u, ARRAY) X(vt, ARRAY) X(left, ARRAY) X(tau, ARRAY) \
    X(values, ARRAY) X(imaginary, ARRAY) X(work, ARRAY) X(rwork, ARRAY) \
    X(select, FUNCTION)

/* Arguments that many rows share. */
#define OPT_UPLO OPTION(uplo, "LU")
#define OPT_TRANS OPTION(trans, "NTC")
#define OPT_ADJOINT REAL(OPTION(trans, "NT")) COMPLEX(OPTION(trans, "NC"))
#define OPT_DIAG OPTION(diag, "NU")
#define OPT_JOBZ OPTION(jobz, "VN")
#define OPT_NORM OPTION(norm, "1OI")
#define OPT_RANGE OPTION(range, "AVI")
#define SELECTED_PAIRS \
    IN(vl) IN(vu) IN(il) IN(iu) IN(abstol) OUT(found) OUT(values) OUT(u) IN(ldu)
#define ESTIMATE_AND_WORKSPACES OUT(rcond) OUT(work) REAL(OUT(iwork)) COMPLEX(OUT(rwork))
#define WORK_AND_LENGTH OUT(work) IN(lwork)
#define THREE_WORKSPACES \
    WORK_AND_LENGTH COMPLEX(OUT(rwork)) COMPLEX(IN(lrwork)) OUT(iwork) IN(liwork)

/*
 * A row expands to X(name, enumerator, recipe, family, types, arguments, flops, workspace, rule).
 * The first five are the columns that BLAS routines have in routines.h.
 */
#define ANY(X, name, ...) X(name, OP_##name, name, FAMILY_LAPACK, ALL_TYPES, __VA_ARGS__)
#define PAIR(X, real, complex, ...) \
    X(real, OP_##real, real, FAMILY_LAPACK, REAL_TYPES, __VA_ARGS__) \
    X(complex, OP_##complex, real, FAMILY_LAPACK, COMPLEX_TYPES, __VA_ARGS__)
#define MIRRORED(X, symmetric, hermitian, ...) \
    ANY(X, symmetric, __VA_ARGS__) \
    X(hermitian, OP_##hermitian, symmetric, FAMILY_LAPACK, COMPLEX_TYPES, __VA_ARGS__)

/* An argument expands to (types, form, name, intent, letters). */
#define IN(name) (FOR_ALL, ADDRESS, name, INTENT_IN, "")
#define OUT(name) (FOR_ALL, ADDRESS, name, INTENT_OUT, "")
#define INOUT(name) (FOR_ALL, ADDRESS, name, INTENT_INOUT, "")
#define OPTION(name, letters) (FOR_ALL, STRING, name, INTENT_IN, letters)
#define REAL(argument) ONLY_FOR_REAL argument
#define COMPLEX(argument) ONLY_FOR_COMPLEX argument
#define ONLY_FOR_REAL(types, ...) (FOR_REAL, __VA_ARGS__)
#define ONLY_FOR_COMPLEX(types, ...) (FOR_COMPLEX, __VA_ARGS__)

/*
 * EACH_ARGUMENT(F, arguments) applies F to each argument in turn. A macro cannot expand itself, so
 * this needs F_A and F_B, which call F and then name each other, and empty F_A_END and F_B_END.
 */
#define EACH_ARGUMENT(F, arguments) EXPAND_THEN_END(F##_A arguments)
#define EXPAND_THEN_END(...) APPEND_END(__VA_ARGS__)
#define APPEND_END(...) __VA_ARGS__##_END
// clang-format on
