/* The singular value decomposition. */
#include "shim/engine/solvers/recipes.h"

/* Some releases of gesvd count six squares of this order in 32 bits, and past it answer wrongly. */
enum { LARGEST_QR_ITERATION = 18900 };

/*
 * The polar decomposition is five times as fast as QR iteration, but perturbs a matrix that is near
 * singular, by far more than rounding does. Both take only tall matrices, and destroy them.
 */
struct singular decompose(struct solve *solve, struct block a, bool vectors, bool is_full) {
    int64_t most = max64(a.rows, a.cols), least = min64(a.rows, a.cols);
    char to_tall = a.rows >= a.cols ? 'N' : 'C';
    double perturbation = 0;
    struct solver_kernel kernel = {KERNEL_gesvdp, .vectors = vectors,
                                   .perturbation = &perturbation};
    kernel.a = matrix_block(solve, most, least);
    kernel.list = values_block(solve, least);
    kernel.b = matrix_block(solve, most, is_full ? most : least);
    struct block v = kernel.v = matrix_block(solve, least, least),
                 adjoint = matrix_block(solve, least, least);
    solve_copy(solve, a, to_tall, kernel.a);
    solve_checked(solve, kernel);

    if (least > LARGEST_QR_ITERATION) {
        solve_require(solve, perturbation == 0, REASON_UNSUPPORTED);
    } else if (perturbation != 0 || solve->is_measuring) {
        kernel.routine = KERNEL_gesvd;
        kernel.v = adjoint;
        solve_copy(solve, a, to_tall, kernel.a);
        solve_checked(solve, kernel);
        if (vectors)
            solve_copy(solve, adjoint, 'C', v);
    }
    struct values values = values_fetch(solve, kernel.list, -1);
    return to_tall == 'N' ? (struct singular){kernel.b, v, values}
                          : (struct singular){v, kernel.b, values};
}

void recipe_gesvd(struct solve *solve) {
    const struct call *call = solve->call;
    struct svd_jobs jobs = lapack_svd_jobs(call);
    struct block a = matrix_block(solve, call->m, call->n);
    solve_take_in_range(solve, CALLERS_A(solve), WHOLE, a);
    struct singular svd =
        decompose(solve, a, call->wants_vectors, (call->m >= call->n ? jobs.u : jobs.vt) == 'A');
    values_give(solve, svd.values, (struct span){0, svd.values.count});
    if (jobs.u != 'N')
        solve_give(solve, svd.u, WHOLE,
                   jobs.u == 'O' ? CALLERS_A(solve) : callers(solve, ARG_u, ARG_ldu));
    if (jobs.vt != 'N')
        solve_give(solve, adjoint_block(solve, svd.v), WHOLE,
                   jobs.vt == 'O' ? CALLERS_A(solve) : callers(solve, ARG_vt, ARG_ldvt));
}

void recipe_gesdd(struct solve *solve) {
    recipe_gesvd(solve);
}
