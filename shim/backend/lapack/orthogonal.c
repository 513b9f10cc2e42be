/* The recipes for QR and least squares. */
#include "shim/backend/lapack/factorise.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/reflectors.h"

void recipe_geqrf(struct solve *solve) {
    struct view a = new_matrix(solve, solve->call->m, solve->call->n);
    struct factors qr = factorise_qr(solve, a, solve_upload(solve, CALLERS_A(solve), WHOLE, a));
    factors_check_and_download(solve, &qr, a, WHOLE, CALLERS_A(solve));
    solve_download(solve, qr.list, WHOLE, callers_array(solve, ARG_tau, ARG_NONE));
}

/* Only the reflectors are input. The rest of A may hold anything. */
void recipe_orgqr(struct solve *solve) {
    const struct call *call = solve->call;
    struct view a = new_matrix(solve, call->m, call->k), tau = new_matrix(solve, call->k, 1);
    solve_upload(solve, callers_array(solve, ARG_tau, ARG_NONE), WHOLE, tau);
    solve_upload(solve, CALLERS_A(solve), (struct triangle){.uplo = 'L', .without_diagonal = true},
                 a);
    solve_download(solve, reflectors_form(solve, (struct reflectors){a, tau}, call->n), WHOLE,
                   CALLERS_A(solve));
}

/* A is factorised as it is if it is tall, and otherwise as its adjoint. */
struct least_squares {
    struct view a, b, top; /* `top` is the part of B that meets the triangle */
    struct factors qr;
    bool is_tall, is_overdetermined;
};

static void apply_q(struct solve *solve, const struct least_squares *problem, char trans) {
    reflectors_apply(solve, (struct reflectors){problem->qr.a, problem->qr.list}, trans,
                     problem->b);
}

/* Factorises A and applies Q if that comes first, which leaves a triangular system for `top`. */
static struct least_squares reduce(struct solve *solve, bool is_transposed) {
    const struct call *call = solve->call;
    struct least_squares problem = {.a = new_matrix(solve, call->m, call->n),
                                    .is_tall = call->m >= call->n};
    problem.b = new_matrix(solve, max64(call->m, call->n), call->k);
    problem.top = view_top(problem.b, min64(call->m, call->n));
    problem.is_overdetermined = problem.is_tall != is_transposed;
    int exponent = solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, problem.a);
    if (!problem.is_overdetermined)
        solve_clear(solve, problem.b);
    solve_upload_in_range(solve, CALLERS_B(solve), WHOLE,
                          problem.is_overdetermined ? problem.b : problem.top);
    problem.qr = factorise_qr(solve, problem.is_tall ? problem.a : new_copy(solve, problem.a, 'C'),
                              exponent);
    if (problem.is_overdetermined)
        apply_q(solve, &problem, 'C');
    return problem;
}

/* Below an overdetermined solution, B has the residual in Q's basis, as LAPACK leaves it. */
static void download_solution(struct solve *solve, const struct least_squares *problem) {
    if (!problem->is_overdetermined)
        apply_q(solve, problem, 'N');
    solve_download(solve, problem->b, WHOLE, CALLERS_B(solve));
}

/* The adjoint of a wide A's factors is what gelqf would have stored. */
void recipe_gels(struct solve *solve) {
    struct least_squares problem = reduce(solve, solve->call->trans_a != 'N');
    struct view r = problem.qr.a;
    require_nonzero(solve, (struct matrix){solve_fetch(solve, view_diagonal(r)), 1}, r.cols);
    struct view x = new_rhs(solve, r.cols);
    solve_copy(solve, problem.top, 'N', x);
    substitute(solve, (struct factor){r, 'U', problem.is_overdetermined ? 'N' : 'C', 'N'}, x);
    solve_copy(solve, x, 'N', problem.top);
    download_solution(solve, &problem);
    if (!problem.is_tall)
        solve_copy(solve, r, 'C', problem.a);
    factors_check_and_download(solve, &problem.qr, problem.a, WHOLE, CALLERS_A(solve));
}

/* Puts the singular values above the cutoff on the diagonal of `square`, and returns the rank. */
static int64_t truncate_values(struct solve *solve, struct values values, struct view square) {
    const struct call *call = solve->call;
    struct matrix kept = {solve_scratch(solve, (size_t)values.count * element_size(call->type)), 1};
    double rcond = lapack_real(call, ARG_rcond);
    if (!(rcond > 0 && rcond < 1))
        rcond = element_roundoff(call->type);
    int64_t rank = 0;
    for (; kept.data && rank < values.count && values.list[rank] > rcond * values.list[0]; rank++)
        real_store(call->type, matrix_at(kept, call->type, 0, rank), 0, values.list[rank]);
    solve_require(solve, rank > 0 || solve->is_measuring, REASON_BREAKDOWN);
    solve_clear(solve, square);
    solve_send(solve, kept, view_diagonal(square));
    return rank;
}

void recipe_gelsd(struct solve *solve) {
    struct least_squares problem = reduce(solve, false);
    factors_check(solve, &problem.qr);
    struct view r = new_r(solve, problem.qr.a, problem.is_tall ? 'N' : 'C');
    struct singular svd = decompose(solve, r, true);
    int64_t rank = truncate_values(solve, svd.values, r);

    struct view coordinates = view_top(new_rhs(solve, r.rows), rank);
    multiply(solve, svd.u, 'C', problem.top, coordinates);
    substitute(solve, (struct factor){r, 'U', 'N', 'N'}, coordinates);
    multiply(solve, svd.v, 'N', coordinates, problem.top);
    download_solution(solve, &problem);
    values_store(solve, svd.values, (struct span){0, svd.values.count});
    if (solve_is_live(solve))
        lapack_store(solve->call->lapack, ARG_found, 0, rank);
}
