/* The recipes for the singular value decomposition. */
#include "shim/backend/lapack/factorise.h"
#include "shim/backend/lapack/invariants.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/reflectors.h"
#include "shim/backend/lapack/verify.h"

/* Some releases of gesvd hold 6 * n * n in 32 bits, and give wrong answers above this order. */
enum { LARGEST_QR_ITERATION = 18900 };

/* A must not be wide. No check is short-circuited, since the measuring pass must see them all. */
static bool is_accurate(struct solve *solve, struct view a, struct singular svd, bool vectors) {
    if (!vectors)
        return are_singular_values(solve, a, svd.values);
    bool has_u = is_orthonormal(solve, svd.u), has_v = is_orthonormal(solve, svd.v);
    return maps_vectors(solve, a, 'N', svd.v, svd.values, view_left(svd.u, a.cols)) && has_u &&
           has_v;
}

/*
 * The polar decomposition is five times as fast as QR iteration, so it is tried first. But it may
 * give up on a nearly singular matrix, or perturb it by far more than rounding does. Both methods
 * destroy their input.
 */
struct singular decompose(struct solve *solve, struct view a, bool vectors) {
    int64_t order = a.rows;
    double perturbation = 0;
    struct solver_kernel kernel = {KERNEL_gesvdp, .vectors = vectors,
                                   .perturbation = &perturbation};
    struct singular svd = {.values.count = order};
    kernel.a = new_matrix(solve, order, order);
    kernel.list = new_values(solve, order);
    kernel.b = svd.u = new_matrix(solve, order, order);
    kernel.v = svd.v = new_matrix(solve, order, order);
    solve_copy(solve, a, 'N', kernel.a);
    if (solve_try(solve, kernel) && perturbation == 0) {
        svd.values = values_fetch(solve, kernel.list, -1);
        if (is_accurate(solve, a, svd, vectors))
            return svd;
    }
    if (order > LARGEST_QR_ITERATION) {
        solve_require(solve, solve->is_measuring, REASON_UNSUPPORTED);
        return svd;
    }

    kernel.routine = KERNEL_gesvd;
    solve_copy(solve, a, 'N', kernel.a);
    solve_checked(solve, kernel);
    svd.values = values_fetch(solve, kernel.list, -1);
    if (vectors)
        solve_copy(solve, kernel.v, 'C', svd.v = kernel.a);
    solve_verify(solve, is_accurate(solve, a, svd, vectors));
    return svd;
}

/*
 * Decomposes the R of A's QR. U gets `u_cols` columns, and there are no vectors if that is 0.
 * Vectors are checked against A itself, which covers the QR too.
 */
static struct singular decompose_by_qr(struct solve *solve, struct view a, int exponent,
                                       int64_t u_cols) {
    struct factors qr = factorise_qr(solve, u_cols ? new_copy(solve, a, 'N') : a, exponent);
    if (u_cols == 0)
        factors_check(solve, &qr);
    struct singular svd = decompose(solve, new_r(solve, qr.a, 'N'), u_cols > 0);
    if (u_cols == 0)
        return svd;
    struct view u = new_diagonal(solve, a.rows, u_cols, 1);
    solve_copy(solve, svd.u, 'N', view_corner(u, a.cols, a.cols));
    reflectors_apply(solve, (struct reflectors){qr.a, qr.list}, 'N', u);
    svd.u = u;
    solve_verify(solve, is_accurate(solve, a, svd, true));
    return svd;
}

/* A wide matrix is decomposed as its adjoint. Values alone need R too, to be checked. */
void recipe_gesvd(struct solve *solve) {
    const struct call *call = solve->call;
    struct svd_jobs jobs = lapack_svd_jobs(call);
    bool is_wide = call->m < call->n, is_full = (is_wide ? jobs.vt : jobs.u) == 'A';
    struct view a = new_matrix(solve, call->m, call->n);
    int exponent = solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, a);
    if (is_wide)
        a = new_copy(solve, a, 'C');
    int64_t u_cols = !call->wants_vectors ? 0 : is_full ? a.rows : a.cols;
    struct singular svd = call->wants_vectors && a.rows == a.cols
                              ? decompose(solve, a, true)
                              : decompose_by_qr(solve, a, exponent, u_cols);
    values_store(solve, svd.values, (struct span){0, svd.values.count});
    if (jobs.u != 'N')
        solve_download(solve, is_wide ? svd.v : svd.u, WHOLE,
                       jobs.u == 'O' ? CALLERS_A(solve) : callers_array(solve, ARG_u, ARG_ldu));
    if (jobs.vt != 'N')
        solve_download(solve, new_copy(solve, is_wide ? svd.u : svd.v, 'C'), WHOLE,
                       jobs.vt == 'O' ? CALLERS_A(solve) : callers_array(solve, ARG_vt, ARG_ldvt));
}

SAME_RECIPE(gesdd, gesvd);
