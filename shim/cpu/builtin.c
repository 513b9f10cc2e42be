/* Elements are widened to double as they are read, so one body serves all four types. */
#include "shim/cpu/builtin.h"

#include <complex.h>
#include <string.h>

#include "core/arith.h"
#include "core/piece.h"

enum { BLOCK = 32, REAL = 0, IMAGINARY = 1 };

typedef double plane[BLOCK][BLOCK]; /* [column][row] */

static inline double complex load(enum element type, const void *at) {
    const float *single = at;
    const double *twice = at;
    if (element_is_single(type))
        return __builtin_complex((double)single[0], type == TYPE_C ? (double)single[1] : 0.0);
    return __builtin_complex(twice[0], type == TYPE_Z ? twice[1] : 0.0);
}

static inline void store(enum element type, void *at, double complex value) {
    union scalar scalar = {.twice = {creal(value), cimag(value)}};
    if (element_is_single(type))
        scalar = (union scalar){.single = {(float)creal(value), (float)cimag(value)}};
    memcpy(at, &scalar, element_size(type));
}

/* Element (row, col) of op(matrix). */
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

static void unpack(const struct call *call, enum operand operand, char trans, struct rect rect,
                   plane parts[2]) {
    memset(parts, 0, 2 * sizeof(plane));
    for (int64_t j = 0; j < rect.cols.count; j++) {
        for (int64_t i = 0; i < rect.rows.count; i++) {
            double complex value = load_op(call->type, call->matrices[operand], trans,
                                           rect.rows.start + i, rect.cols.start + j);
            parts[REAL][j][i] = creal(value);
            parts[IMAGINARY][j][i] = cimag(value);
        }
    }
}

static void add_product(plane sum, double sign, plane a, plane b, int64_t cols, int64_t depth) {
    for (int64_t j = 0; j < cols; j++) {
        double column[BLOCK];
        memcpy(column, sum[j], sizeof column);
        for (int64_t l = 0; l < depth; l++)
            for (int i = 0; i < BLOCK; i++)
                column[i] += a[l][i] * (sign * b[j][l]);
        memcpy(sum[j], column, sizeof column);
    }
}

static void gemm_block(const struct call *call, struct rect out) {
    enum element type = call->type;
    plane a[2], b[2], sum[2] = {{{0}}};
    struct span all = {0, call_has_arithmetic(call) ? call->k : 0};
    for (int64_t l = 0; l < all.count; l += BLOCK) {
        struct span depth = span_slice(all, l, BLOCK);
        unpack(call, OPERAND_A, call->trans_a, (struct rect){out.rows, depth}, a);
        unpack(call, OPERAND_B, call->trans_b, (struct rect){depth, out.cols}, b);
        add_product(sum[REAL], 1, a[REAL], b[REAL], out.cols.count, depth.count);
        if (!element_is_complex(type))
            continue;
        add_product(sum[REAL], -1, a[IMAGINARY], b[IMAGINARY], out.cols.count, depth.count);
        add_product(sum[IMAGINARY], 1, a[REAL], b[IMAGINARY], out.cols.count, depth.count);
        add_product(sum[IMAGINARY], 1, a[IMAGINARY], b[REAL], out.cols.count, depth.count);
    }
    double complex alpha = all.count ? load(type, &call->alpha) : 0;
    bool reads_output = call_reads_output(call);
    for (int64_t j = 0; j < out.cols.count; j++) {
        for (int64_t i = 0; i < out.rows.count; i++) {
            void *c =
                matrix_at(call->matrices[OPERAND_C], type, out.rows.start + i, out.cols.start + j);
            double complex value =
                times(type, alpha, __builtin_complex(sum[REAL][j][i], sum[IMAGINARY][j][i]));
            if (reads_output)
                value += times(type, load(type, &call->beta), load(type, c));
            store(type, c, value);
        }
    }
}

static void gemm(const struct call *call) {
    for (int64_t j = 0; j < call->n; j += BLOCK)
        for (int64_t i = 0; i < call->m; i += BLOCK)
            gemm_block(call, (struct rect){{i, min64(BLOCK, call->m - i)},
                                           {j, min64(BLOCK, call->n - j)}});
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

static void substitute(const struct call *call, int64_t side) {
    enum element type = call->type;
    bool forward = trsm_runs_forward(call);
    for (int64_t step = 0; step < call->k; step++) {
        int64_t i = forward ? step : call->k - 1 - step, first = forward ? 0 : i + 1;
        void *x = unknown_at(call, i, side);
        double complex value = times(type, load(type, &call->alpha), load(type, x));
        for (int64_t l = first; l < first + step; l++)
            value -= times(type, coefficient(call, i, l), load(type, unknown_at(call, l, side)));
        store(type, x, call->diag == 'U' ? value : over(type, value, coefficient(call, i, i)));
    }
}

static void trsm(const struct call *call) {
    if (!call_has_arithmetic(call)) {
        struct call clear = *call;
        clear.op = OP_GEMM;
        clear.beta = scalar_of(call->type, 0);
        gemm(&clear);
        return;
    }
    for (int64_t side = 0; side < (call->side == 'L' ? call->n : call->m); side++)
        substitute(call, side);
}

void builtin_run(const struct call *call) {
    if (call->op == OP_GEMM)
        gemm(call);
    else
        trsm(call);
}
