/* The recipes for least squares. */
#include <float.h>

#include "shim/backend/lapack/factorise.h"
#include "shim/backend/lapack/pivoted_qr.h"
#include "shim/backend/lapack/rank.h"
#include "shim/backend/lapack/recipes.h"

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

/*
 * Puts the singular values above the cutoff on the diagonal of `square`, and returns the rank. A
 * subnormal value never counts.
 */
static int64_t truncate_values(struct solve *solve, struct values values, double rcond,
                               struct view square) {
    enum element type = square.type;
    void *kept = solve_scratch(solve, (size_t)values.count * element_size(type));
    double cutoff =
        larger(element_is_single(type) ? FLT_MIN : DBL_MIN, rcond * values_largest(values));
    int64_t rank = 0;
    for (; kept && rank < values.count && values.list[rank] > cutoff; rank++)
        complex_store(type, kept, rank, values.list[rank]);
    solve_require(solve, rank > 0 || solve->is_measuring, REASON_BREAKDOWN);
    solve_clear(solve, square);
    solve_send(solve, (struct matrix){kept, 1}, view_diagonal(square));
    return rank;
}

/* Returns the right singular vectors of the triangle. */
static struct view solve_by_svd(struct solve *solve, struct least_squares *problem, double rcond) {
    factors_check(solve, &problem->qr);
    struct view r = new_r(solve, problem->qr.a, problem->is_tall ? 'N' : 'C');
    struct singular svd = decompose(solve, r, true);
    int64_t rank = truncate_values(solve, svd.values, rcond, r);

    struct view coordinates = view_top(new_rhs(solve, r.rows), rank);
    multiply(solve, svd.u, 'C', problem->top, coordinates);
    substitute(solve, (struct factor){r, 'U', 'N', 'N'}, coordinates);
    multiply(solve, svd.v, 'N', coordinates, problem->top);
    download_solution(solve, problem);
    values_store(solve, svd.values, (struct span){0, svd.values.count});
    if (solve_is_live(solve))
        lapack_store(solve->call->lapack, ARG_found, 0, rank);
    return svd.v;
}

void recipe_gelsd(struct solve *solve) {
    struct least_squares problem = reduce(solve, false);
    double rcond = lapack_real(solve->call, ARG_rcond);
    solve_by_svd(solve, &problem,
                 rcond > 0 && rcond < 1 ? rcond : element_roundoff(problem.a.type));
}

/* Unlike gelsd, this takes an RCOND of 0 as it is, and returns the right singular vectors in A. */
void recipe_gelss(struct solve *solve) {
    struct least_squares problem = reduce(solve, false);
    double rcond = lapack_real(solve->call, ARG_rcond);
    struct view v =
        solve_by_svd(solve, &problem, rcond < 0 ? 2 * element_roundoff(problem.a.type) : rcond);
    if (!problem.is_tall)
        v = reflectors_extend(solve, (struct reflectors){problem.qr.a, problem.qr.list}, v);
    struct view rows = view_top(problem.a, v.cols);
    solve_copy(solve, v, 'C', rows);
    solve_download(solve, rows, WHOLE, CALLERS_A(solve));
}

static void reverse(struct solve *solve, __typeof__(solve_swap_rows) swap, struct view matrix,
                    int64_t count) {
    for (int64_t i = 0; i < count / 2; i++)
        swap(solve, matrix, i, count - 1 - i);
}

/* Reverses the columns of a tall matrix, and as many of its first rows. */
static void reverse_corner(struct solve *solve, struct view tall) {
    reverse(solve, solve_swap_rows, tall, tall.cols);
    reverse(solve, solve_swap_columns, tall, tall.cols);
}

/*
 * Overwrites X, whose top is the right-hand sides, with the solution of least norm. `trapezoid` is
 * the first rows of R. Returns their RZ factorisation, which is the QR of their adjoint with its
 * corner reversed.
 */
static struct view solve_trapezoid(struct solve *solve, struct view trapezoid, int exponent,
                                   struct view x) {
    int64_t rank = trapezoid.rows;
    struct view adjoint = new_copy(solve, trapezoid, 'C'), y = new_rhs(solve, rank);
    int64_t used = solve->used;
    solve_copy(solve, new_r(solve, view_left(trapezoid, rank), 'C'), 'N', view_top(adjoint, rank));
    solve_release(solve, used);
    reverse_corner(solve, adjoint);
    solve_require_workspace(solve, (struct solver_kernel){KERNEL_geqrf, .a = adjoint,
                                                          .list = new_matrix(solve, rank, 1)});
    struct factors qr = factorise_qr(solve, adjoint, exponent);
    factors_check(solve, &qr);

    solve_copy(solve, view_top(x, rank), 'N', y);
    reverse(solve, solve_swap_rows, y, rank);
    substitute(solve, (struct factor){adjoint, 'U', 'C', 'N'}, y);
    solve_copy(solve, reflectors_extend(solve, (struct reflectors){adjoint, qr.list}, y), 'N', x);
    reverse(solve, solve_swap_rows, x, rank);
    reverse_corner(solve, adjoint);
    return new_copy(solve, adjoint, 'C');
}

/* Moves each row of X to the place that its column had in A, by following the cycles. */
static void restore_order(struct solve *solve, const struct pivoted_qr *qr, struct view x) {
    bool *is_placed = solve_scratch(solve, (size_t)x.rows);
    for (int64_t start = 0; start < x.rows && is_placed; start++) {
        for (int64_t i = qr->order[start]; !is_placed[i]; i = qr->order[i]) {
            solve_swap_rows(solve, x, start, i);
            is_placed[i] = true;
        }
    }
}

void recipe_gelsy(struct solve *solve) {
    const struct call *call = solve->call;
    struct view b = new_rhs(solve, max64(call->m, call->n)), x = view_top(b, call->n);
    solve_upload_in_range(solve, CALLERS_B(solve), WHOLE, view_top(b, call->m));
    struct pivoted_qr qr = pivoted_qr_compute(solve);
    struct view r = qr.factors.a;
    reflectors_apply(solve, qr.factors, 'C', view_top(b, call->m));
    solve_download(solve, r, WHOLE, CALLERS_A(solve));
    int64_t rank = rank_estimate(solve, view_on_host(CALLERS_A(solve), r, WHOLE),
                                 lapack_real(call, ARG_rcond));
    solve_require(solve, rank > 0 || solve->is_measuring, REASON_BREAKDOWN);
    if (!solve_is_live(solve)) /* the measuring pass allows for the largest trapezoid */
        solve_trapezoid(solve, view_top(r, qr.factors.tau.rows), qr.exponent, x);
    else if (rank == call->n)
        substitute(solve, (struct factor){r, 'U', 'N', 'N'}, x);
    else
        solve_download(solve, solve_trapezoid(solve, view_top(r, rank), qr.exponent, x),
                       (struct triangle){.uplo = 'U'}, CALLERS_A(solve));
    restore_order(solve, &qr, x);
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
    if (solve_is_live(solve))
        lapack_store(call->lapack, ARG_found, 0, rank);
    pivoted_qr_store_order(solve, &qr);
}
