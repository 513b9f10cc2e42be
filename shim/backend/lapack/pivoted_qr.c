#include "shim/backend/lapack/pivoted_qr.h"

#include <math.h>

#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/verify.h"

enum { BLOCK_WIDTH = 64, NORMS_AT_ONCE = 128 };

/* Subtracting from a squared norm loses digits, so a block ends once they shrink by this factor. */
#define MAX_SHRINKAGE 64

/* A smaller squared norm is too near underflow, so the columns are scaled up first. */
#define MIN_SQUARE 0x1p-60

/* The columns are numbered from the first one that has not been factorised. */
struct search {
    struct solve *solve;
    double scale;                /* a power of two, by which the search multiplies A */
    struct view scaled;          /* up to NORMS_AT_ONCE columns */
    struct view products;        /* of those columns with each other */
    struct view cholesky;        /* the block's columns of the lower Cholesky factor */
    void *column;                /* on the host, as are the rest */
    double *initial, *remaining; /* squared norms, at the start of the block and now */
};

static int64_t index_of_largest(const double *values, int64_t count) {
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

static double largest_initial(const struct search *search, struct view a) {
    return search->initial[index_of_largest(search->initial, a.cols)];
}

/* Returns whether the solve is live. */
static bool measure_columns(const struct search *search, struct view a) {
    struct solve *solve = search->solve;
    struct view squares = view_corner(search->cholesky, a.cols, 1);
    for (int64_t j = 0; j < a.cols; j += NORMS_AT_ONCE) {
        struct span own = span_slice(view_rect(a).cols, j, NORMS_AT_ONCE);
        struct view scaled = view_corner(search->scaled, a.rows, own.count),
                    products = view_corner(search->products, own.count, own.count);
        solve_scale(solve, (struct term){search->scale, view_columns(a, own)}, scaled);
        multiply(solve, scaled, 'C', scaled, products);
        solve_copy(solve, view_diagonal(products), 'T', view_rows(squares, own));
    }
    if (!solve_read_column(solve, squares, search->column))
        return false;
    for (int64_t j = 0; j < a.cols; j++) {
        search->initial[j] = search->remaining[j] = creal(complex_at(a.type, search->column, j));
        solve_require(solve, isfinite(search->initial[j]), REASON_NOT_FINITE);
    }
    return solve_is_live(solve);
}

/* Returns false if the columns are zero or about to underflow, or the solve is not live. */
static bool measure_in_range(struct search *search, struct view a) {
    double max_scale = scale_for_exponent(a.type, 0) * square_root(MIN_SQUARE);
    while (measure_columns(search, a)) {
        double largest = largest_initial(search, a);
        if (largest >= MIN_SQUARE || search->scale == max_scale)
            return largest >= MIN_SQUARE;
        search->scale = smaller(search->scale / square_root(MIN_SQUARE), max_scale);
    }
    return false;
}

/* Computes the Cholesky factor's next column, and subtracts its squares from the squared norms. */
static void downdate(const struct search *search, struct view a, int64_t pivot, int64_t step) {
    struct solve *solve = search->solve;
    double inverse = 1 / square_root(search->remaining[pivot]);
    struct view scaled = view_corner(search->scaled, a.rows, 1),
                earlier = view_corner(search->cholesky, a.cols, step),
                next = view_top(view_column(search->cholesky, step), a.cols);
    solve_scale(solve, (struct term){search->scale * inverse, view_column(a, pivot)}, scaled);
    general_product(solve, "CN", (struct term){search->scale, a}, scaled, (struct term){0, next});
    general_product(solve, "NC", (struct term){-inverse, earlier}, view_row(earlier, pivot),
                    (struct term){1, next});
    if (solve_read_column(solve, next, search->column))
        for (int64_t j = 0; j < a.cols; j++)
            search->remaining[j] -= complex_square(complex_at(a.type, search->column, j));
}

/* Returns how many pivots it chose. */
static int64_t choose_pivots(struct search *search, struct view a, int64_t pivots[BLOCK_WIDTH]) {
    int64_t wanted = min64(BLOCK_WIDTH, min64(a.rows, a.cols)), count = 0;
    bool has_nonzeros = measure_in_range(search, a);
    while (count < wanted && solve_is_live(search->solve)) {
        int64_t pivot = index_of_largest(search->remaining, a.cols);
        if (count > 0 && has_nonzeros &&
            search->remaining[pivot] <
                larger(largest_initial(search, a) / MAX_SHRINKAGE, MIN_SQUARE))
            break;
        if (count + 1 < wanted && has_nonzeros)
            downdate(search, a, pivot, count);
        search->initial[pivot] = search->remaining[pivot] = -INFINITY;
        pivots[count++] = pivot;
    }
    return count;
}

static void exchange(struct solve *solve, const struct pivoted_qr *qr, int64_t one, int64_t other) {
    solve_swap_columns(solve, qr->factors.a, one, other);
    int64_t kept = qr->order[one];
    qr->order[one] = qr->order[other];
    qr->order[other] = kept;
}

static struct view trailing(struct view a, int64_t start) {
    return view_part(a, span_between(start, a.rows), span_between(start, a.cols));
}

/* Factorises these columns, and applies their reflectors to the later ones. */
static void factorise_block(struct solve *solve, const struct pivoted_qr *qr, struct span cols) {
    struct view rest = trailing(qr->factors.a, cols.start);
    struct reflectors q = {view_left(rest, cols.count), view_rows(qr->factors.tau, cols)};
    struct solver_kernel kernel = {KERNEL_geqrf, .a = q.a, .list = q.tau};
    solve_require_workspace(solve, kernel);
    solve_kernel(solve, kernel);
    /* The measuring pass allows for every column. */
    reflectors_apply(
        solve, q, 'C',
        view_columns(rest, span_between(solve->is_measuring ? 0 : cols.count, rest.cols)));
}

/* Moves the columns that JPVT marks to the front, and returns how many of them it factorised. */
static int64_t factorise_fixed(struct solve *solve, const struct pivoted_qr *qr) {
    int64_t count = 0;
    for (int64_t j = 0; j < qr->factors.a.cols && solve_is_live(solve); j++) {
        qr->order[j] = j;
        if (lapack_element(solve->call->lapack, ARG_columns, j) != 0)
            exchange(solve, qr, j, count++);
    }
    count = min64(count, qr->factors.tau.rows);
    if (count > 0)
        factorise_block(solve, qr, (struct span){0, count});
    return count;
}

static void factorise_free(struct search *search, const struct pivoted_qr *qr, int64_t done) {
    struct solve *solve = search->solve;
    while (done < qr->factors.tau.rows && solve_is_live(solve)) {
        int64_t pivots[BLOCK_WIDTH],
            count = choose_pivots(search, trailing(qr->factors.a, done), pivots);
        for (int64_t i = 0; i < count; i++) {
            exchange(solve, qr, done + i, done + pivots[i]);
            for (int64_t later = i + 1; later < count; later++)
                pivots[later] = pivots[later] == i ? pivots[i] : pivots[later];
        }
        factorise_block(solve, qr, (struct span){done, count});
        done += count;
    }
}

/* LAPACK's own norms are accurate only to the square root of the roundoff. */
static bool has_ordered_diagonal(struct solve *solve, struct view r, int64_t start) {
    const void *diagonal = solve_fetch(solve, view_diagonal(r));
    double slack = 1 + square_root(element_roundoff(r.type));
    for (int64_t i = start + 1; diagonal && i < min64(r.rows, r.cols); i++)
        if (modulus_at(r.type, diagonal, i) > slack * modulus_at(r.type, diagonal, i - 1))
            return false;
    return diagonal;
}

/* Returns Q R P' times the probe. */
static struct view times_probe(struct solve *solve, const struct pivoted_qr *qr) {
    struct view a = qr->factors.a, x = new_probe(solve, a.cols, NULL, qr->order),
                y = new_matrix(solve, a.rows, 1);
    int64_t count = qr->factors.tau.rows;
    struct span beyond = span_between(count, a.cols);
    solve_clear(solve, y);
    solve_copy(solve, view_top(x, count), 'N', view_top(y, count));
    apply_triangle(solve, OP_TRMM, 'L', (struct factor){a, 'U', 'N', 'N'}, view_top(y, count));
    add_product(solve, 1, view_columns(a, beyond), 'N', view_rows(x, beyond), y);
    reflectors_apply(solve, qr->factors, 'N', y);
    return y;
}

static struct search new_search(struct solve *solve, int exponent) {
    int64_t cols = solve->call->n, width = min64(NORMS_AT_ONCE, cols);
    struct search search = {solve, .scale = scale_for_exponent(solve->call->type, exponent)};
    search.scaled = new_matrix(solve, solve->call->m, width);
    search.products = new_matrix(solve, width, width);
    search.cholesky = new_matrix(solve, cols, min64(BLOCK_WIDTH, solve->call->m));
    search.column = solve_scratch(solve, (size_t)cols * element_size(solve->call->type));
    search.initial = solve_scratch(solve, (size_t)cols * sizeof(double));
    search.remaining = solve_scratch(solve, (size_t)cols * sizeof(double));
    return search;
}

struct pivoted_qr pivoted_qr_compute(struct solve *solve) {
    int64_t m = solve->call->m, n = solve->call->n, count = min64(m, n);
    struct view a = new_matrix(solve, m, n);
    struct pivoted_qr qr = {{a, new_matrix(solve, count, 1)},
                            solve_scratch(solve, (size_t)n * sizeof *qr.order),
                            solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, a)};
    int64_t used = solve->used;
    struct view expected = new_matrix(solve, m, 1);
    multiply(solve, a, 'N', new_probe(solve, n, NULL, NULL), expected);
    struct search search = new_search(solve, qr.exponent);
    double norm =
        measure_columns(&search, a) ? square_root(largest_initial(&search, a)) / search.scale : 1;

    /* The blocks depend on the data, so their memory is measured on typical and extreme widths. */
    const int64_t widths[] = {1, min64(BLOCK_WIDTH, count), count};
    for (size_t i = 0; i < COUNT_OF(widths) && solve->is_measuring; i++)
        factorise_block(solve, &qr, (struct span){0, widths[i]});
    int64_t fixed = factorise_fixed(solve, &qr);
    factorise_free(&search, &qr, fixed);

    solve_verify(solve, has_ordered_diagonal(solve, a, fixed));
    solve_verify(solve, products_agree(solve, expected, times_probe(solve, &qr), m * n, norm));
    solve_release(solve, used);
    return qr;
}

void pivoted_qr_store_order(struct solve *solve, const struct pivoted_qr *qr) {
    for (int64_t j = 0; j < qr->factors.a.cols && solve_is_live(solve); j++)
        lapack_store(solve->call->lapack, ARG_columns, j, qr->order[j] + 1);
}
