#include "shim/backend/lapack/factorise.h"

#include <math.h>

#include "shim/backend/lapack/bunch_kaufman.h"
#include "shim/backend/lapack/indefinite_form.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/verify.h"

enum column { PROBE, OF_FACTORS, OF_MATRIX, COLUMN_COUNT };

/*
 * The relative error allowed is this many unit roundoffs for the square root of the longer edge.
 * An LU's error grows faster, so it gets more for each column. On an H100, good results reach a
 * seventh of this. LAPACK's own tests allow 30 for each column.
 */
enum { ROUNDOFFS_PER_ROOT = 32, ROUNDOFFS_PER_LU_COLUMN = 4 };

enum { MIN_SHIFTED = 16 }; /* in a shorter probe, a shift could cancel an element */

static int64_t root_of(int64_t value) {
    int64_t root = 1;
    while (root * root < value)
        root++;
    return root;
}

/*
 * A matrix of positive numbers is nearly constant, and would map a probe whose sum is near 0 to
 * little but rounding errors. This returns what to add to each element to give it a typical sum.
 */
static double shift_for(const struct factors *factors) {
    int64_t count = factors->a.cols;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += probe_at(i);
    bool is_small = sum * sum < (double)count && count >= MIN_SHIFTED;
    return is_small && factors->kind != FACTORS_INDEFINITE
               ? ((double)root_of(count) - sum) / (double)count
               : 0;
}

static struct view part_of(const struct factors *factors, enum column column, int64_t start,
                           int64_t end) {
    return view_part(factors->probe, span_between(start, end), (struct span){column, 1});
}

static struct view top_of(const struct factors *factors, enum column column, int64_t rows) {
    return part_of(factors, column, 0, rows);
}

/* The factors' product starts as a copy of the probe, since it is computed in place. */
static void send_probe(struct solve *solve, struct factors *factors, double scale) {
    struct view a = factors->a;
    int64_t longest = factors->kind == FACTORS_QR ? a.cols : max64(a.rows, a.cols);
    factors->probe = new_matrix(solve, longest, COLUMN_COUNT);
    struct matrix probe = {solve_scratch(solve, (size_t)a.cols * element_size(a.type)), 0};
    double shift = probe.data ? shift_for(factors) : 0;
    for (int64_t i = 0; i < a.cols && probe.data; i++)
        real_store(a.type, matrix_at(probe, a.type, i, 0), 0, (probe_at(i) + shift) * scale);
    solve_send(solve, probe, view_left(view_top(factors->probe, a.cols), OF_MATRIX));
}

struct factors factorise_lu(struct solve *solve, struct view a) {
    struct factors lu = {FACTORS_LU, a,
                         .list = solve_allocate(solve, TYPE_I64, min64(a.rows, a.cols), 1)};
    send_probe(solve, &lu, 1);
    multiply(solve, a, 'N', top_of(&lu, PROBE, a.cols), top_of(&lu, OF_MATRIX, a.rows));
    solve_checked(solve, (struct solver_kernel){KERNEL_getrf, .a = a, .list = lu.list});
    return lu;
}

static void probe_triangle(struct solve *solve, struct factors *factors, enum operation product) {
    struct view a = factors->a;
    send_probe(solve, factors, 1);
    multiply_mirrored(solve, product, a, solve->call->uplo, top_of(factors, PROBE, a.rows),
                      top_of(factors, OF_MATRIX, a.rows));
}

struct factors factorise_cholesky(struct solve *solve, struct view a) {
    struct factors factors = {FACTORS_CHOLESKY, .a = a};
    probe_triangle(solve, &factors, OP_HEMM);
    solve_checked(solve, (struct solver_kernel){KERNEL_potrf, .a = a, .uplo = solve->call->uplo});
    return factors;
}

struct factors factorise_indefinite(struct solve *solve, struct view a) {
    struct factors factors = {FACTORS_INDEFINITE, a,
                              .list = solve_allocate(solve, TYPE_I32, a.rows, 1)};
    bool is_hermitian = lapack_is_hermitian(solve->call);
    probe_triangle(solve, &factors, is_hermitian ? OP_HEMM : OP_SYMM);
    if (is_hermitian)
        bunch_kaufman(solve, a, factors.list);
    else
        solve_checked(solve, (struct solver_kernel){KERNEL_sytrf, .a = a, .list = factors.list,
                                                    .uplo = solve->call->uplo});
    return factors;
}

/*
 * Applying Q to one vector would add a tenth to the time, so the check is A' A x = R' R x. The
 * probe is scaled to keep that product in range.
 */
struct factors factorise_qr(struct solve *solve, struct view a, int exponent) {
    struct factors qr = {FACTORS_QR, a, .list = new_matrix(solve, min64(a.rows, a.cols), 1)};
    send_probe(solve, &qr, scale_for_exponent(a.type, exponent));
    struct view image = new_matrix(solve, a.rows, 1);
    multiply(solve, a, 'N', top_of(&qr, PROBE, a.cols), image);
    multiply(solve, a, 'C', image, top_of(&qr, OF_MATRIX, a.cols));
    solve_kernel(solve, (struct solver_kernel){KERNEL_geqrf, .a = a, .list = qr.list});
    return qr;
}

static void multiply_by_triangle(struct solve *solve, const struct factors *factors, char uplo,
                                 char trans, char diag) {
    apply_triangle(solve, OP_TRMM, 'L', (struct factor){factors->a, uplo, trans, diag},
                   top_of(factors, OF_FACTORS, min64(factors->a.rows, factors->a.cols)));
}

/* Multiplies by U or R, which in a wide matrix has columns beyond its triangle. */
static void multiply_by_upper(struct solve *solve, const struct factors *factors) {
    struct view a = factors->a;
    multiply_by_triangle(solve, factors, 'U', 'N', 'N');
    if (a.cols > a.rows)
        add_product(solve, 1, view_part(a, (struct span){0, a.rows}, span_between(a.rows, a.cols)),
                    'N', part_of(factors, PROBE, a.rows, a.cols),
                    top_of(factors, OF_FACTORS, a.rows));
}

/* Multiplies by L, or by the adjoint of R. Either may have rows beyond its triangle. */
static void multiply_by_lower(struct solve *solve, const struct factors *factors) {
    struct view a = factors->a;
    bool is_l = factors->kind == FACTORS_LU;
    struct span square = {0, min64(a.rows, a.cols)},
                rest = span_between(square.count, is_l ? a.rows : a.cols);
    if (rest.count > 0)
        multiply(solve, is_l ? view_part(a, rest, square) : view_part(a, square, rest),
                 is_l ? 'N' : 'C', top_of(factors, OF_FACTORS, square.count),
                 part_of(factors, OF_FACTORS, rest.start, span_end(rest)));
    multiply_by_triangle(solve, factors, is_l ? 'L' : 'U', is_l ? 'N' : 'C', is_l ? 'U' : 'N');
}

static void multiply_by_factors(struct solve *solve, const struct factors *factors) {
    char uplo = solve->call->uplo;
    if (factors->kind == FACTORS_CHOLESKY) {
        multiply_by_triangle(solve, factors, uplo, uplo == 'L' ? 'C' : 'N', 'N');
        multiply_by_triangle(solve, factors, uplo, uplo == 'L' ? 'N' : 'C', 'N');
    } else if (factors->kind != FACTORS_INDEFINITE) {
        multiply_by_upper(solve, factors);
        multiply_by_lower(solve, factors);
    }
}

static double tolerance_for(const struct factors *factors) {
    struct view a = factors->a;
    int64_t columns = factors->kind == FACTORS_LU ? min64(a.rows, a.cols) : 0;
    return element_roundoff(a.type) * (double)(ROUNDOFFS_PER_ROOT * root_of(max64(a.rows, a.cols)) +
                                               ROUNDOFFS_PER_LU_COLUMN * columns);
}

/* Returns a factor that brings the largest element near 1, so that squares stay in range. */
static double scale_for(struct view vector) {
    double largest = 0x1p-1000;
    for (int64_t i = 0; i < vector.rows * (1 + element_is_complex(vector.type)); i++)
        largest = larger(largest, fabs(real_at(vector.type, vector.data, i)));
    return 1 / largest;
}

static bool are_close(struct view expected, const void *found, double tolerance) {
    double scale = scale_for(expected), errors = 0, squares = 0;
    for (int64_t i = 0; i < expected.rows * (1 + element_is_complex(expected.type)); i++) {
        double value = scale * real_at(expected.type, expected.data, i),
               error = scale * real_at(expected.type, found, i) - value;
        squares += value * value;
        errors += error * error;
    }
    return errors <= tolerance * tolerance * squares;
}

/* Applies getrf's interchanges. Returns false if getrf could not have produced them. */
static bool permute(struct view vector, const int64_t *pivots, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (pivots[i] <= i || pivots[i] > vector.rows)
            return false;
        elements_swap(vector.type, view_at(vector, i, 0), view_at(vector, pivots[i] - 1, 0));
    }
    return true;
}

static void compare_products(struct solve *solve, struct factors *factors) {
    struct view a = factors->a;
    struct view both =
        view_part(factors->probe, (struct span){0, factors->kind == FACTORS_QR ? a.cols : a.rows},
                  (struct span){OF_FACTORS, 2});
    if (factors->kind == FACTORS_LU || factors->kind == FACTORS_INDEFINITE)
        factors->pivots = solve_fetch(solve, factors->list);
    struct matrix found = {solve_fetch(solve, both), both.rows};
    if (!solve_is_live(solve))
        return;
    struct view expected = {matrix_at(found, a.type, 0, 1), both.rows, 1, both.rows,
                            .type = a.type};
    bool is_right;
    if (factors->kind == FACTORS_INDEFINITE)
        is_right = indefinite_form_matches(solve, factors->pivots, expected.data,
                                           scale_for(expected), tolerance_for(factors));
    else
        is_right = (factors->kind != FACTORS_LU ||
                    permute(expected, factors->pivots, factors->list.rows)) &&
                   are_close(expected, found.data, tolerance_for(factors));
    solve_verify(solve, is_right);
}

void factors_check(struct solve *solve, struct factors *factors) {
    multiply_by_factors(solve, factors);
    compare_products(solve, factors);
}

void factors_check_and_download(struct solve *solve, struct factors *factors, struct view from,
                                struct triangle triangle, struct matrix to) {
    solve_overlap(solve, true);
    multiply_by_factors(solve, factors);
    solve_download(solve, from, triangle, to);
    solve_overlap(solve, false);
    compare_products(solve, factors);
}
