/* The recipes for symmetric and Hermitian eigenproblems, which all use divide and conquer. */
#include "shim/backend/lapack/factorise.h"
#include "shim/backend/lapack/invariants.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/verify.h"

static struct view upload_hermitian(struct solve *solve, struct matrix from) {
    struct view view = new_matrix(solve, solve->call->n, solve->call->n);
    solve_upload_in_range(solve, from, hermitian_triangle(solve->call), view);
    return view;
}

struct pairs {
    struct values values;
    struct view vectors;
};

/* No check is short-circuited, since the measuring pass must see them all. */
static bool is_accurate(struct solve *solve, struct view a, struct pairs pairs) {
    char uplo = solve->call->uplo;
    if (!solve->call->wants_vectors)
        return are_eigenvalues(solve, a, uplo, pairs.values);
    bool has_vectors = is_orthonormal(solve, pairs.vectors);
    return maps_vectors(solve, a, uplo, pairs.vectors, pairs.values, pairs.vectors) && has_vectors;
}

static struct pairs diagonalise(struct solve *solve, struct view a) {
    const struct call *call = solve->call;
    struct view z = new_copy(solve, a, 'N'), list = new_values(solve, a.rows);
    solve_checked(solve,
                  (struct solver_kernel){KERNEL_syevd, .a = z, .list = list, .uplo = call->uplo,
                                         .vectors = call->wants_vectors});
    struct pairs pairs = {values_fetch(solve, list, 1), z};
    solve_require(solve, is_accurate(solve, a, pairs) || solve->is_measuring, REASON_INACCURATE);
    return pairs;
}

static void download_pairs(struct solve *solve, struct pairs pairs, struct span wanted,
                           struct matrix to) {
    values_store(solve, pairs.values, wanted);
    if (solve->call->wants_vectors)
        solve_download(solve,
                       view_part(pairs.vectors, (struct span){0, pairs.vectors.rows}, wanted),
                       WHOLE, to);
}

void recipe_syevd(struct solve *solve) {
    struct pairs pairs = diagonalise(solve, upload_hermitian(solve, CALLERS_A(solve)));
    download_pairs(solve, pairs, (struct span){0, solve->call->n}, CALLERS_A(solve));
}

void recipe_syev(struct solve *solve) {
    recipe_syevd(solve);
}

static struct span wanted_pairs(const struct call *call, struct values values) {
    char range = lapack_option(call->lapack, ARG_range);
    if (range == 'I')
        return span_between(lapack_integer(call->lapack, ARG_il) - 1,
                            lapack_integer(call->lapack, ARG_iu));
    if (range == 'A' || !values.list)
        return (struct span){0, values.count};
    int64_t start = 0, end = 0;
    for (int64_t i = 0; i < values.count; i++) {
        start += values.list[i] <= lapack_real(call, ARG_vl);
        end += values.list[i] <= lapack_real(call, ARG_vu);
    }
    return span_between(start, end);
}

/* This finds every eigenpair and then selects, since all cost a GPU little more than one. */
void recipe_syevr(struct solve *solve) {
    const struct call *call = solve->call;
    struct pairs pairs = diagonalise(solve, upload_hermitian(solve, CALLERS_A(solve)));
    struct span wanted = wanted_pairs(call, pairs.values);
    download_pairs(solve, pairs, wanted, callers_array(solve, ARG_u, ARG_ldu));
    if (!solve_is_live(solve))
        return;
    lapack_store(call->lapack, ARG_found, 0, wanted.count);
    for (int64_t i = lapack_reports_support(call) ? 2 * call->n : 0; i-- > 0;)
        lapack_store(call->lapack, ARG_support, i, i % 2 ? call->n : 1);
}

/* With B = L L', the standard problem is inv(L) A inv(L') for type 1, and otherwise L' A L. */
void recipe_sygvd(struct solve *solve) {
    const struct call *call = solve->call;
    int64_t type = lapack_integer(call->lapack, ARG_itype);
    struct view b = upload_hermitian(solve, CALLERS_B(solve)),
                given = upload_hermitian(solve, CALLERS_A(solve));
    struct factors factors = factorise_cholesky(solve, b);
    struct factor l = {b, call->uplo, call->uplo == 'L' ? 'N' : 'C', 'N'},
                  adjoint = {b, call->uplo, call->uplo == 'L' ? 'C' : 'N', 'N'};

    struct view a = new_mirrored(solve, OP_HEMM, given);
    apply_triangle(solve, type == 1 ? OP_TRSM : OP_TRMM, 'L', type == 1 ? l : adjoint, a);
    apply_triangle(solve, type == 1 ? OP_TRSM : OP_TRMM, 'R', type == 1 ? adjoint : l, a);
    struct pairs pairs = diagonalise(solve, a);
    if (call->wants_vectors)
        apply_triangle(solve, type == 3 ? OP_TRMM : OP_TRSM, 'L', type == 3 ? l : adjoint,
                       pairs.vectors);
    download_pairs(solve, pairs, (struct span){0, a.rows}, CALLERS_A(solve));
    factors_check_and_download(solve, &factors, b, hermitian_triangle(call), CALLERS_B(solve));
}
