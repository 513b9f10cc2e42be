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
    solve_verify(solve, is_accurate(solve, a, pairs));
    return pairs;
}

static struct span wanted_pairs(const struct call *call, struct values values) {
    char range = lapack_option(call->lapack, ARG_range);
    if (range == 'I')
        return span_between(lapack_integer(call->lapack, ARG_il) - 1,
                            lapack_integer(call->lapack, ARG_iu));
    if (range != 'V' || !values.list)
        return (struct span){0, values.count};
    int64_t start = 0, end = 0;
    for (int64_t i = 0; i < values.count; i++) {
        start += values.list[i] <= lapack_real(call, ARG_vl);
        end += values.list[i] <= lapack_real(call, ARG_vu);
    }
    return span_between(start, end);
}

/* A routine that takes a range has its own array for the vectors. The others overwrite A. */
static void download_pairs(struct solve *solve, struct pairs pairs) {
    const struct call *call = solve->call;
    void *const *at = call->lapack->at;
    struct span wanted = wanted_pairs(call, pairs.values);
    values_store(solve, pairs.values, wanted);
    if (call->wants_vectors)
        solve_download(solve, view_columns(pairs.vectors, wanted), WHOLE,
                       at[ARG_range] ? callers_array(solve, ARG_u, ARG_ldu) : CALLERS_A(solve));
    if (!at[ARG_range] || !solve_is_live(solve))
        return;
    lapack_store(call->lapack, ARG_found, 0, wanted.count);
    for (int64_t i = 0; at[ARG_failures] && call->wants_vectors && i < wanted.count; i++)
        lapack_store(call->lapack, ARG_failures, i, 0);
    for (int64_t i = 0; at[ARG_support] && lapack_wants_all_vectors(call) && i < 2 * call->n; i++)
        lapack_store(call->lapack, ARG_support, i, i % 2 ? call->n : 1);
}

/* This finds every eigenpair and then selects, since all cost a GPU little more than one. */
void recipe_syev(struct solve *solve) {
    download_pairs(solve, diagonalise(solve, upload_hermitian(solve, CALLERS_A(solve))));
}

SAME_RECIPE(syevd, syev);
SAME_RECIPE(syevr, syev);
SAME_RECIPE(syevx, syev);

/* With B = L L', the standard problem is inv(L) A inv(L') for type 1, and otherwise L' A L. */
void recipe_sygv(struct solve *solve) {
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
    download_pairs(solve, pairs);
    factors_check_and_download(solve, &factors, b, hermitian_triangle(call), CALLERS_B(solve));
}

SAME_RECIPE(sygvd, sygv);
SAME_RECIPE(sygvx, sygv);
