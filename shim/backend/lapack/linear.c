/* LU, Cholesky, symmetric indefinite and triangular systems. */
#include <string.h>

#include "shim/backend/lapack/recipes.h"
#include "shim/plan/cached.h"

static struct part triangle_part(const struct call *call) {
    return (struct part){.uplo = call->uplo, .lacks_diagonal = call->diag == 'U'};
}

/* A resident copy is not looked at, but a NaN in it that matters reaches the result. */
static struct block upload_a(struct solve *solve, struct part part) {
    if (solve->resident.start)
        return solve->resident;
    struct block a = matrix_block(solve, solve->call->m, solve->call->n);
    solve_upload(solve, CALLERS_A(solve), part, a);
    return a;
}

static struct block upload_b(struct solve *solve) {
    struct block b = sides_block(solve, solve->call->n);
    solve_upload(solve, CALLERS_B(solve), WHOLE, b);
    return b;
}

static void require_regular(struct solve *solve) {
    struct matrix a = CALLERS_A(solve);
    if (solve->call->diag != 'U')
        require_nonzero(solve, (struct matrix){a.data, a.ld + 1}, solve->call->n);
}

/* Last of all, since nothing can fail after it. */
static void download_pivots(struct solve *solve, struct block pivots) {
    struct lapack fetched = {.at[ARG_pivots] = solve_fetch(solve, pivots),
                             .ilp64 = pivots.type == TYPE_INT64};
    for (int64_t i = 0; i < pivots.rows && solve_is_live(solve); i++)
        lapack_store(solve->call->lapack, ARG_pivots, i, lapack_element(&fetched, ARG_pivots, i));
}

/* NULL unless they are such as getrf gives. */
static int64_t *read_pivots(struct solve *solve) {
    int64_t n = solve->call->n, *pivots = solve_scratch(solve, (size_t)n * sizeof *pivots);
    for (int64_t i = 0; i < n && pivots; i++) {
        pivots[i] = lapack_element(solve->call->lapack, ARG_pivots, i);
        if (!solve_require(solve, pivots[i] > i && pivots[i] <= n, REASON_UNSUPPORTED))
            return NULL;
    }
    return pivots;
}

static struct block upload_pivots(struct solve *solve) {
    struct block pivots = solve_block(solve, TYPE_INT64, solve->call->n, 1);
    solve_send(solve, (struct matrix){read_pivots(solve), 0}, pivots);
    return pivots;
}

/* Returns the pivots. */
static struct block factor_lu(struct solve *solve, struct block a) {
    struct block pivots = solve_block(solve, TYPE_INT64, min64(a.rows, a.cols), 1);
    solve_checked(solve, (struct solver_kernel){KERNEL_getrf, .a = a, .list = pivots});
    return pivots;
}

static void apply_lu(struct solve *solve, struct block lu, struct block pivots, char trans,
                     struct block b) {
    solve_kernel(solve, (struct solver_kernel){KERNEL_getrs, .a = lu, .list = pivots, .b = b,
                                               .trans = trans});
}

void recipe_getrf(struct solve *solve) {
    struct block a = upload_a(solve, WHOLE), pivots = factor_lu(solve, a);
    solve_download(solve, a, WHOLE, CALLERS_A(solve));
    download_pivots(solve, pivots);
}

void recipe_gesv(struct solve *solve) {
    struct block b = upload_b(solve), a = upload_a(solve, WHOLE), pivots = factor_lu(solve, a);
    apply_lu(solve, a, pivots, 'N', sides_padded(b));
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
    solve_download(solve, a, WHOLE, CALLERS_A(solve));
    download_pivots(solve, pivots);
}

static void interchange(const struct call *call, const int64_t *pivots, struct matrix b,
                        bool backwards) {
    size_t size = element_size(call->type);
    for (int64_t j = 0; j < call->k; j++) {
        for (int64_t step = 0; step < call->n; step++) {
            int64_t i = backwards ? call->n - 1 - step : step;
            void *one = matrix_at(b, call->type, i, j),
                 *other = matrix_at(b, call->type, pivots[i] - 1, j);
            union scalar kept = scalar_at(call->type, one);
            memmove(one, other, size);
            memcpy(other, &kept, size);
        }
    }
}

/* cuSOLVER takes as long over one vector's interchanges as over both its substitutions. */
static void apply_lu_to_few(struct solve *solve, struct block lu) {
    const struct call *call = solve->call;
    const int64_t *pivots = read_pivots(solve);
    struct triangle_of lower = {lu, 'L', call->trans_a, 'U'}, upper = {lu, 'U', call->trans_a, 'N'};
    bool is_plain = call->trans_a == 'N';
    struct matrix given = CALLERS_B(solve),
                  copy = {solve_scratch(solve, call_output_bytes(call)), call->n};
    for (int64_t j = 0; j < call->k && solve_is_live(solve); j++)
        memcpy(matrix_at(copy, call->type, 0, j), matrix_at(given, call->type, 0, j),
               (size_t)call->n * element_size(call->type));
    if (is_plain && solve_is_live(solve))
        interchange(call, pivots, copy, false);

    struct block b = sides_block(solve, call->n);
    solve_upload(solve, copy, WHOLE, b);
    substitute(solve, is_plain ? lower : upper, b);
    substitute(solve, is_plain ? upper : lower, b);
    solve_download(solve, b, WHOLE, given);
    if (!is_plain && solve_is_live(solve))
        interchange(call, pivots, given, true);
}

void recipe_getrs(struct solve *solve) {
    struct block lu = upload_a(solve, WHOLE);
    if (solve->call->k <= MAX_SINGLE_SOLVES) {
        apply_lu_to_few(solve, lu);
        return;
    }
    struct block b = upload_b(solve);
    apply_lu(solve, lu, upload_pivots(solve), solve->call->trans_a, sides_padded(b));
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
}

/* By rows, so that it is the left residual that is small, as LAPACK's is. */
void recipe_getri(struct solve *solve) {
    require_regular(solve);
    struct block a = upload_a(solve, WHOLE), pivots = upload_pivots(solve),
                 transpose = identity_block(solve, a.rows);
    apply_lu(solve, a, pivots, 'T', transpose);
    solve_copy(solve, transpose, 'T', a);
    solve_download(solve, a, WHOLE, CALLERS_A(solve));
}

/* Programs try Cholesky to learn whether a matrix is definite, and the CPU says no at once. */
static void require_positive_diagonal(struct solve *solve) {
    const struct call *call = solve->call;
    for (int64_t i = 0; i < call->n && solve_is_live(solve); i++)
        solve_require(solve,
                      !(real_at(call->type, matrix_at(CALLERS_A(solve), call->type, i, i), 0) <= 0),
                      REASON_BREAKDOWN);
}

static struct block upload_and_factor_definite(struct solve *solve) {
    require_positive_diagonal(solve);
    struct block a = upload_a(solve, hermitian_part(solve->call));
    solve_checked(solve, (struct solver_kernel){KERNEL_potrf, .a = a, .uplo = solve->call->uplo});
    return a;
}

static void apply_cholesky(struct solve *solve, struct block factor, struct block b) {
    char uplo = solve->call->uplo;
    substitute(solve, (struct triangle_of){factor, uplo, uplo == 'L' ? 'N' : 'C', 'N'}, b);
    substitute(solve, (struct triangle_of){factor, uplo, uplo == 'L' ? 'C' : 'N', 'N'}, b);
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
}

void recipe_potrf(struct solve *solve) {
    solve_download(solve, upload_and_factor_definite(solve), hermitian_part(solve->call),
                   CALLERS_A(solve));
}

void recipe_potrs(struct solve *solve) {
    struct block b = upload_b(solve);
    apply_cholesky(solve, upload_a(solve, triangle_part(solve->call)), b);
}

void recipe_posv(struct solve *solve) {
    struct block b = upload_b(solve), factor = upload_and_factor_definite(solve);
    apply_cholesky(solve, factor, b);
    solve_download(solve, factor, hermitian_part(solve->call), CALLERS_A(solve));
}

void recipe_potri(struct solve *solve) {
    require_regular(solve);
    struct block a = upload_a(solve, triangle_part(solve->call));
    solve_checked(solve, (struct solver_kernel){KERNEL_potri, .a = a, .uplo = solve->call->uplo});
    solve_download(solve, a, hermitian_part(solve->call), CALLERS_A(solve));
}

static void factor_and_download_indefinite(struct solve *solve, struct block a) {
    struct block pivots = solve_block(solve, TYPE_INT32, a.rows, 1);
    solve_checked(solve, (struct solver_kernel){KERNEL_sytrf, .a = a, .list = pivots,
                                                .uplo = solve->call->uplo});
    solve_download(solve, a, triangle_part(solve->call), CALLERS_A(solve));
    download_pivots(solve, pivots);
}

void recipe_sytrf(struct solve *solve) {
    factor_and_download_indefinite(solve, upload_a(solve, triangle_part(solve->call)));
}

/* The solution comes from an LU: that takes a fifth of the time of cuSOLVER's sytrs alone. */
void recipe_sysv(struct solve *solve) {
    struct block b = upload_b(solve), a = upload_a(solve, triangle_part(solve->call)),
                 whole = mirrored_block(solve, OP_SYMM, a);
    apply_lu(solve, whole, factor_lu(solve, whole), 'N', sides_padded(b));
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
    factor_and_download_indefinite(solve, a);
}

void recipe_trtrs(struct solve *solve) {
    const struct call *call = solve->call;
    require_regular(solve);
    struct block b = upload_b(solve), a = upload_a(solve, triangle_part(call));
    substitute(solve, (struct triangle_of){a, call->uplo, call->trans_a, call->diag}, b);
    solve_download(solve, b, WHOLE, CALLERS_B(solve));
}
