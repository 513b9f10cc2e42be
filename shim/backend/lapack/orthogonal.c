/* The recipes for QR and LQ. An LQ factorisation is the adjoint of the QR of the adjoint. */
#include "shim/backend/lapack/factorise.h"
#include "shim/backend/lapack/pivoted_qr.h"
#include "shim/backend/lapack/recipes.h"

void recipe_geqrf(struct solve *solve) {
    struct view a = new_matrix(solve, solve->call->m, solve->call->n);
    struct factors qr = factorise_qr(solve, a, solve_upload(solve, CALLERS_A(solve), WHOLE, a));
    factors_check_and_download(solve, &qr, a, WHOLE, CALLERS_A(solve));
    solve_download(solve, qr.list, WHOLE, callers_array(solve, ARG_tau, ARG_NONE));
}

void recipe_gelqf(struct solve *solve) {
    struct view a = new_matrix(solve, solve->call->m, solve->call->n);
    int exponent = solve_upload(solve, CALLERS_A(solve), WHOLE, a);
    struct factors qr = factorise_qr(solve, new_copy(solve, a, 'C'), exponent);
    solve_copy(solve, qr.a, 'C', a);
    factors_check_and_download(solve, &qr, a, WHOLE, CALLERS_A(solve));
    solve_download(solve, qr.list, WHOLE, callers_array(solve, ARG_tau, ARG_NONE));
}

void recipe_geqp3(struct solve *solve) {
    struct pivoted_qr qr = pivoted_qr_compute(solve);
    solve_download(solve, qr.factors.tau, WHOLE, callers_array(solve, ARG_tau, ARG_NONE));
    solve_download(solve, qr.factors.a, WHOLE, CALLERS_A(solve));
    pivoted_qr_store_order(solve, &qr);
}

/* They are columns with `uplo` L, and rows with U. The rest of A may hold anything. */
static struct reflectors upload_reflectors(struct solve *solve, int64_t length, char uplo) {
    int64_t count = solve->call->k;
    struct view a = uplo == 'L' ? new_matrix(solve, length, count)
                                : new_matrix(solve, count, length),
                tau = new_matrix(solve, count, 1);
    solve_upload(solve, callers_array(solve, ARG_tau, ARG_NONE), WHOLE, tau);
    solve_upload(solve, CALLERS_A(solve), (struct triangle){uplo, .without_diagonal = true}, a);
    return (struct reflectors){uplo == 'L' ? a : new_copy(solve, a, 'C'), tau};
}

void recipe_orgqr(struct solve *solve) {
    const struct call *call = solve->call;
    struct view q = reflectors_form(solve, upload_reflectors(solve, call->m, 'L'), call->n);
    solve_download(solve, q, WHOLE, CALLERS_A(solve));
}

void recipe_orglq(struct solve *solve) {
    const struct call *call = solve->call;
    struct view q = reflectors_form(solve, upload_reflectors(solve, call->n, 'U'), call->m);
    solve_download(solve, new_copy(solve, q, 'C'), WHOLE, CALLERS_A(solve));
}

/* From the right, C op(Q) is the adjoint of op(Q)' C'. */
void recipe_ormqr(struct solve *solve) {
    const struct call *call = solve->call;
    bool is_left = call->side == 'L';
    struct reflectors q = upload_reflectors(solve, is_left ? call->m : call->n, 'L');
    struct view c = new_matrix(solve, call->m, call->n);
    solve_upload(solve, CALLERS_B(solve), WHOLE, c);
    struct view operand = is_left ? c : new_copy(solve, c, 'C');
    reflectors_apply(solve, q, (call->trans_a == 'N') == is_left ? 'N' : 'C', operand);
    if (!is_left)
        solve_copy(solve, operand, 'C', c);
    solve_download(solve, c, WHOLE, CALLERS_B(solve));
}
