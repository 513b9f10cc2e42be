/* Elements are widened to double as they are read, so one body serves all four types. */
#include "shim/cpu/builtin.h"

#include <complex.h>
#include <string.h>

#include "core/call/piece.h"

enum { BLOCK = 32, REAL = 0, IMAGINARY = 1 };

typedef double plane[BLOCK][BLOCK]; /* [column][row] */

static inline double complex load(enum element type, const void *at) {
    const float *f32 = at;
    const double *f64 = at;
    if (element_is_single(type))
        return __builtin_complex((double)f32[0], type == TYPE_C ? (double)f32[1] : 0.0);
    return __builtin_complex(f64[0], type == TYPE_Z ? f64[1] : 0.0);
}

static inline void store(enum element type, void *at, double complex value) {
    union scalar scalar = {.f64 = {creal(value), cimag(value)}};
    if (element_is_single(type))
        scalar = (union scalar){.f32 = {(float)creal(value), (float)cimag(value)}};
    memcpy(at, &scalar, element_size(type));
}

/* Returns element (row, col) of op(matrix). */
static inline double complex load_op(enum element type, struct matrix matrix, char trans,
                                     int64_t row, int64_t col) {
    if (trans == 'N')
        return load(type, matrix_at(matrix, type, row, col));
    double complex value = load(type, matrix_at(matrix, type, col, row));
    return trans == 'C' ? conj(value) : value;
}

/* Real types stay real: as complex numbers, an infinity times a zero imaginary part is NaN. */
static inline double complex times(enum element type, double complex a, double complex b) {
    return element_is_complex(type) ? a * b : creal(a) * creal(b);
}

static inline double complex over(enum element type, double complex a, double complex b) {
    return element_is_complex(type) ? a / b : creal(a) / creal(b);
}

/* A factor of a product. If `uplo` is set, it is that triangle and its mirror image. */
struct factor {
    struct matrix matrix;
    char trans, uplo;
};

struct product {
    struct factor left, right;
    double complex alpha;
};

static inline bool in_triangle(char uplo, int64_t row, int64_t col) {
    return !uplo || (uplo == 'L' ? row >= col : row <= col);
}

static inline double complex load_factor(const struct call *call, const struct factor *factor,
                                         int64_t row, int64_t col) {
    if (!factor->uplo)
        return load_op(call->type, factor->matrix, factor->trans, row, col);
    char mirror = call_mirroring(call);
    double complex value =
        load_op(call->type, factor->matrix,
                (char)(in_triangle(factor->uplo, row, col) ? 'N' : mirror), row, col);
    return row == col && call_is_hermitian(call) ? creal(value) : value;
}

static struct product product_of(const struct call *call, int index) {
    const struct matrix *matrices = call->matrices;
    if (call_family(call) == FAMILY_SIDED) {
        struct factor a = {matrices[OPERAND_A], 'N', call->uplo}, b = {matrices[OPERAND_B], 'N', 0};
        return (struct product){call->side == 'L' ? a : b, call->side == 'L' ? b : a,
                                load(call->type, &call->alpha)};
    }
    struct call gemm =
        piece_of_product(call, index, call_operand_rect(call, OPERAND_C), (struct span){0, call->k})
            .call;
    return (struct product){{gemm.matrices[OPERAND_A], gemm.trans_a, 0},
                            {gemm.matrices[OPERAND_B], gemm.trans_b, 0},
                            load(call->type, &gemm.alpha)};
}

static void unpack(const struct call *call, const struct factor *factor, struct rect rect,
                   plane parts[2]) {
    for (int64_t j = 0; j < rect.cols.count; j++) {
        for (int64_t i = 0; i < rect.rows.count; i++) {
            double complex value =
                load_factor(call, factor, rect.rows.start + i, rect.cols.start + j);
            parts[REAL][j][i] = creal(value);
            parts[IMAGINARY][j][i] = cimag(value);
        }
    }
}

static void add_product(plane sum, double sign, plane a, plane b, struct rect out, int64_t depth) {
    for (int64_t j = 0; j < out.cols.count; j++) {
        for (int64_t l = 0; l < depth; l++) {
            double weight = sign * b[j][l];
            for (int64_t i = 0; i < out.rows.count; i++)
                sum[j][i] += a[l][i] * weight;
        }
    }
}

static void multiply_block(const struct call *call, const struct product *product, struct rect out,
                           plane sum[2]) {
    plane a[2], b[2];
    for (int64_t l = 0; l < call->k; l += BLOCK) {
        struct span depth = span_slice((struct span){0, call->k}, l, BLOCK);
        unpack(call, &product->left, (struct rect){out.rows, depth}, a);
        unpack(call, &product->right, (struct rect){depth, out.cols}, b);
        add_product(sum[REAL], 1, a[REAL], b[REAL], out, depth.count);
        if (!element_is_complex(call->type))
            continue;
        add_product(sum[REAL], -1, a[IMAGINARY], b[IMAGINARY], out, depth.count);
        add_product(sum[IMAGINARY], 1, a[REAL], b[IMAGINARY], out, depth.count);
        add_product(sum[IMAGINARY], 1, a[IMAGINARY], b[REAL], out, depth.count);
    }
}

/* C[out] = alpha sum + beta C[out], where C is referenced. */
static void update_block(const struct call *call, struct rect out, double complex alpha,
                         plane sum[2], double complex beta) {
    enum element type = call->type;
    char uplo = call_operand_triangle(call, OPERAND_C);
    for (int64_t j = 0; j < out.cols.count; j++) {
        for (int64_t i = 0; i < out.rows.count; i++) {
            int64_t row = out.rows.start + i, col = out.cols.start + j;
            if (!in_triangle(uplo, row, col))
                continue;
            bool is_real = uplo && row == col && call_is_hermitian(call);
            void *c = matrix_at(call->matrices[OPERAND_C], type, row, col);
            double complex value =
                times(type, alpha, __builtin_complex(sum[REAL][j][i], sum[IMAGINARY][j][i]));
            if (beta != 0)
                value += times(type, beta, load(is_real ? element_real_part(type) : type, c));
            store(type, c, is_real ? creal(value) : value);
        }
    }
}

/* If `product` is NULL, this only scales C. */
static void add_to_output(const struct call *call, const struct product *product,
                          double complex beta) {
    for (int64_t j = 0; j < call->n; j += BLOCK) {
        for (int64_t i = 0; i < call->m; i += BLOCK) {
            struct rect out = {{i, min64(BLOCK, call->m - i)}, {j, min64(BLOCK, call->n - j)}};
            plane sum[2] = {{{0}}};
            if (product)
                multiply_block(call, product, out, sum);
            update_block(call, out, product ? product->alpha : 0, sum, beta);
        }
    }
}

static void *unknown_at(const struct call *call, int64_t unknown, int64_t side) {
    struct matrix x = call->matrices[OPERAND_C];
    return call->side == 'L' ? matrix_at(x, call->type, unknown, side)
                             : matrix_at(x, call->type, side, unknown);
}

static double complex coefficient(const struct call *call, int64_t equation, int64_t unknown) {
    struct matrix a = call->matrices[OPERAND_A];
    return call->side == 'L' ? load_op(call->type, a, call->trans_a, equation, unknown)
                             : load_op(call->type, a, call->trans_a, unknown, equation);
}

/* Runs trsm or trmm for one right-hand side. */
static void substitute(const struct call *call, int64_t side) {
    enum element type = call->type;
    bool solves = call->op == OP_TRSM, backwards = sided_runs_backwards(call);
    double complex alpha = load(type, &call->alpha);
    for (int64_t step = 0; step < call->k; step++) {
        int64_t i = backwards ? call->k - 1 - step : step;
        struct span others =
            backwards == solves ? span_between(i + 1, call->k) : (struct span){0, i};
        double complex sum = 0;
        for (int64_t l = others.start; l < span_end(others); l++)
            sum += times(type, coefficient(call, i, l), load(type, unknown_at(call, l, side)));
        void *x = unknown_at(call, i, side);
        double complex diagonal = call->diag == 'U' ? 1 : coefficient(call, i, i);
        store(type, x,
              solves ? over(type, times(type, alpha, load(type, x)) - sum, diagonal)
                     : times(type, alpha, times(type, diagonal, load(type, x)) + sum));
    }
}

/* Returns element (row, col) of op(A) in a level-2 call. */
static double complex load_operator(const struct call *call, int64_t row, int64_t col) {
    bool is_symmetric = call->op == OP_SYMV || call->op == OP_HEMV;
    struct factor a = {call->matrices[OPERAND_A], call->trans_a,
                       (char)(is_symmetric ? call->uplo : 0)};
    double complex value = load_factor(call, &a, row, col);
    return call->conjugates_a ? conj(value) : value;
}

static double complex row_times(const struct call *call, int64_t row, enum operand vector,
                                struct span cols) {
    double complex sum = 0;
    for (int64_t j = cols.start; j < span_end(cols); j++)
        sum += times(call->type, load_operator(call, row, j),
                     load(call->type, call_vector_at(call, vector, j)));
    return sum;
}

static void solve_vector(const struct call *call) {
    bool forwards = (call->uplo == 'L') == (call->trans_a == 'N');
    for (int64_t step = 0; step < call->n; step++) {
        int64_t i = forwards ? step : call->n - 1 - step;
        void *x = call_vector_at(call, OPERAND_C, i);
        double complex rest =
            load(call->type, x) -
            row_times(call, i, OPERAND_C, (struct span){forwards ? 0 : i + 1, step});
        store(call->type, x,
              call->diag == 'U' ? rest : over(call->type, rest, load_operator(call, i, i)));
    }
}

/* Unlike gemm, gemv leaves C unscaled when the product has no terms. */
static void multiply_vector(const struct call *call) {
    enum element type = call->type;
    double complex alpha = load(type, &call->alpha), beta = load(type, &call->beta);
    struct span terms = call_operand_rect(call, OPERAND_B).rows;
    int64_t length = terms.count ? call_operand_rect(call, OPERAND_C).rows.count : 0;
    for (int64_t i = 0; i < length; i++) {
        void *y = call_vector_at(call, OPERAND_C, i);
        store(type, y,
              (alpha != 0 ? times(type, alpha, row_times(call, i, OPERAND_B, terms)) : 0) +
                  (beta != 0 ? times(type, beta, load(type, y)) : 0));
    }
}

void builtin_run(const struct call *call) {
    double complex beta = call_is_in_place(call) ? 0 : load(call->type, &call->beta);
    if (call_family(call) == FAMILY_VECTOR) {
        (call_is_in_place(call) ? solve_vector : multiply_vector)(call);
    } else if (!call_has_arithmetic(call)) {
        if (beta != 1)
            add_to_output(call, NULL, beta);
    } else if (call_is_in_place(call)) {
        for (int64_t side = 0; side < (call->side == 'L' ? call->n : call->m); side++)
            substitute(call, side);
    } else {
        for (int index = 0; index < call_product_count(call); index++) {
            struct product product = product_of(call, index);
            add_to_output(call, &product, index ? 1 : beta);
        }
    }
}
