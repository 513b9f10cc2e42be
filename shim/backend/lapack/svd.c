/* The recipes for the singular value decomposition. */
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/verify.h"

/* Some releases of gesvd hold 6 * n * n in 32 bits, and give wrong answers above this order. */
enum { LARGEST_QR_ITERATION = 18900 };

static bool is_accurate(struct solve *solve, struct view a, struct singular svd) {
    /*
     * A is applied to the square factor, since the other's vectors may stray into its null space.
     */
    bool is_tall = a.rows >= a.cols;
    struct view shorter = is_tall ? svd.v : svd.u, longer = is_tall ? svd.u : svd.v;
    /* No check is short-circuited, since the measuring pass must see them all. */
    bool has_u = is_orthonormal(solve, svd.u), has_v = is_orthonormal(solve, svd.v);
    return maps_vectors(solve, a, is_tall ? 'N' : 'C', shorter, svd.values,
                        view_left(longer, shorter.cols)) &&
           has_u && has_v;
}

/*
 * The polar decomposition is five times as fast as QR iteration, so it is tried first. But it may
 * give up on a nearly singular matrix, or perturb it by far more than rounding does. It always
 * computes the vectors, so that it can be checked. Both methods need a tall matrix, and destroy it.
 */
struct singular decompose(struct solve *solve, struct view a, bool vectors, bool is_full) {
    int64_t most = max64(a.rows, a.cols), least = min64(a.rows, a.cols);
    char to_tall = a.rows >= a.cols ? 'N' : 'C';
    double perturbation = 0;
    struct solver_kernel kernel = {KERNEL_gesvdp, .vectors = true, .perturbation = &perturbation};
    kernel.a = new_matrix(solve, most, least);
    kernel.list = new_values(solve, least);
    struct view longer = kernel.b = new_matrix(solve, most, is_full ? most : least),
                shorter = kernel.v = new_matrix(solve, least, least);
    struct singular svd = {.u = to_tall == 'N' ? longer : shorter,
                           .v = to_tall == 'N' ? shorter : longer,
                           .values.count = least};
    solve_copy(solve, a, to_tall, kernel.a);
    if (solve_try(solve, kernel) && perturbation == 0) {
        svd.values = values_fetch(solve, kernel.list, -1);
        if (is_accurate(solve, a, svd))
            return svd;
    }
    if (least > LARGEST_QR_ITERATION) {
        solve_require(solve, solve->is_measuring, REASON_UNSUPPORTED);
        return svd;
    }

    kernel.routine = KERNEL_gesvd;
    kernel.vectors = vectors;
    kernel.v = new_matrix(solve, least, least);
    solve_copy(solve, a, to_tall, kernel.a);
    solve_checked(solve, kernel);
    svd.values = values_fetch(solve, kernel.list, -1);
    if (vectors) {
        solve_copy(solve, kernel.v, 'C', shorter);
        solve_require(solve, is_accurate(solve, a, svd) || solve->is_measuring, REASON_INACCURATE);
    }
    return svd;
}

void recipe_gesvd(struct solve *solve) {
    const struct call *call = solve->call;
    struct svd_jobs jobs = lapack_svd_jobs(call);
    struct view a = new_matrix(solve, call->m, call->n);
    solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, a);
    struct singular svd =
        decompose(solve, a, call->wants_vectors, (call->m >= call->n ? jobs.u : jobs.vt) == 'A');
    values_store(solve, svd.values, (struct span){0, svd.values.count});
    if (jobs.u != 'N')
        solve_download(solve, svd.u, WHOLE,
                       jobs.u == 'O' ? CALLERS_A(solve) : callers_array(solve, ARG_u, ARG_ldu));
    if (jobs.vt != 'N')
        solve_download(solve, new_adjoint(solve, svd.v), WHOLE,
                       jobs.vt == 'O' ? CALLERS_A(solve) : callers_array(solve, ARG_vt, ARG_ldvt));
}

void recipe_gesdd(struct solve *solve) {
    recipe_gesvd(solve);
}
