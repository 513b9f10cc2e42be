#include "shim/backend/lapack/indefinite.h"

#include "shim/backend/lapack/pivot_block.h"
#include "shim/backend/lapack/tridiagonal.h"

static double complex stored_at(const struct solve *solve, int64_t row, int64_t col) {
    struct matrix a = CALLERS_A(solve);
    double complex element = complex_at(solve->call->type, a.data, row + col * a.ld);
    return row == col && lapack_is_hermitian(solve->call) ? creal(element) : element;
}

static void invert_block(struct solve *solve, struct pivot_block block, struct tridiagonal to) {
    int64_t first = block.first, last = block.last;
    struct pivot_pair d = {stored_at(solve, first, first), stored_at(solve, last, first),
                           stored_at(solve, last, last)};
    if (!solve_require(solve, d.coupling != 0, REASON_BREAKDOWN))
        return;
    if (first == last) {
        tridiagonal_set(to, first, first, 1 / d.first);
        return;
    }
    struct pivot_pair inverse = pivot_pair_inverse(solve->call, d);
    tridiagonal_set(to, first, first, inverse.first);
    tridiagonal_set(to, last, first, inverse.coupling);
    tridiagonal_set(to, first, last, mirror_of(solve->call, inverse.coupling));
    tridiagonal_set(to, last, last, inverse.last);
}

/* Returns false unless the solve is live. */
static bool read_block(struct solve *solve, int64_t count, struct pivot_block *block) {
    const struct call *call = solve->call;
    return count < call->n && solve_is_live(solve) &&
           solve_require(solve, pivot_block_read(call, call->lapack, count, block),
                         REASON_UNSUPPORTED);
}

/* Returns the inverse of D, and leaves zeros where D was stored beside L's diagonal. */
static struct view separate_d(struct solve *solve, struct view l) {
    struct tridiagonal inverse = tridiagonal_new(solve);
    struct view beside = view_next_diagonal(l, solve->call->uplo);
    void *elements = solve_fetch(solve, beside);
    struct pivot_block block;
    for (int64_t count = 0; read_block(solve, count, &block); count += pivot_block_order(block)) {
        invert_block(solve, block, inverse);
        if (pivot_block_order(block) == 2)
            complex_store(l.type, elements, min64(block.first, block.last), 0);
    }
    solve_send(solve, (struct matrix){elements, 1}, beside);
    return tridiagonal_upload(solve, inverse);
}

struct indefinite indefinite_upload(struct solve *solve) {
    const struct call *call = solve->call;
    struct indefinite factors = {.l = upload_a(solve, indefinite_triangle(call))};
    factors.inverse_d = separate_d(solve, factors.l);
    factors.rows = solve_scratch(solve, (size_t)call->n * sizeof *factors.rows);
    struct pivot_block block;
    for (int64_t count = 0; read_block(solve, count, &block); count += pivot_block_order(block)) {
        struct span earlier = {call->uplo == 'L' ? 0 : call->n - count, count};
        solve_swap_rows(solve, view_columns(factors.l, earlier), block.last, block.row);
        factors.rows[block.first] = block.first;
        factors.rows[block.last] = block.row;
    }
    return factors;
}

static char mirroring(const struct call *call) {
    return lapack_is_hermitian(call) ? 'C' : 'T';
}

void indefinite_substitute(struct solve *solve, const struct indefinite *factors, struct view b,
                           struct view x) {
    char uplo = solve->call->uplo;
    substitute(solve, (struct factor){factors->l, uplo, 'N', 'U'}, b);
    tridiagonal_apply(solve, factors->inverse_d, 'L', b, x);
    substitute(solve, (struct factor){factors->l, uplo, mirroring(solve->call), 'U'}, x);
}

static int64_t nth_exchanged(const struct call *call, int64_t ordinal, bool backwards) {
    return elimination_column(call, backwards ? call->n - 1 - ordinal : ordinal);
}

void indefinite_permute(const struct call *call, const struct indefinite *factors, void *vector,
                        bool backwards) {
    struct matrix column = {vector, 0};
    for (int64_t ordinal = 0; ordinal < call->n; ordinal++) {
        int64_t i = nth_exchanged(call, ordinal, backwards);
        elements_swap(call->type, matrix_at(column, call->type, i, 0),
                      matrix_at(column, call->type, factors->rows[i], 0));
    }
}

static void permute(struct solve *solve, const struct indefinite *factors,
                    __typeof__(solve_swap_rows) swap, struct view matrix, bool backwards) {
    for (int64_t ordinal = 0; ordinal < solve->call->n && solve_is_live(solve); ordinal++) {
        int64_t i = nth_exchanged(solve->call, ordinal, backwards);
        swap(solve, matrix, i, factors->rows[i]);
    }
}

void recipe_sytrs(struct solve *solve) {
    struct view b = upload_b(solve), x = new_rhs(solve, b.rows);
    struct indefinite factors = indefinite_upload(solve);
    permute(solve, &factors, solve_swap_rows, b, false);
    indefinite_substitute(solve, &factors, b, x);
    permute(solve, &factors, solve_swap_rows, x, true);
    solve_download(solve, x, WHOLE, CALLERS_B(solve));
}

/* Only one triangle is returned, so the errors should be symmetric, as in M' inv(D) M they are. */
void recipe_sytri(struct solve *solve) {
    const struct call *call = solve->call;
    struct indefinite factors = indefinite_upload(solve);
    struct view m = new_identity(solve, call->n), scaled = new_matrix(solve, call->n, call->n),
                inverse = factors.l;
    apply_triangle(solve, OP_TRSM, 'L', (struct factor){factors.l, call->uplo, 'N', 'U'}, m);
    tridiagonal_apply(solve, factors.inverse_d, 'L', m, scaled);
    multiply(solve, m, mirroring(call), scaled, inverse);
    permute(solve, &factors, solve_swap_rows, inverse, true);
    permute(solve, &factors, solve_swap_columns, inverse, true);
    solve_download(solve, inverse, indefinite_triangle(call), CALLERS_A(solve));
}
