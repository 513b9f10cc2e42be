/* One BLAS call: column-major, 64-bit sizes, tagged with its element type. */
#pragma once

#include "core/element.h"
#include "core/rect.h"
#include "core/routines.h"

#define OPERATION_ENUMERATOR(name, id, ...) id,

enum operation { OPERATIONS(OPERATION_ENUMERATOR) OPERATION_COUNT };
enum operand { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT };

enum family {
    FAMILY_GENERAL,    /* a product of full matrices */
    FAMILY_TRIANGULAR, /* one triangle of such a product, or of a sum of two */
    FAMILY_SIDED,      /* A is square, stored as a triangle, and acts from one side */
};

struct matrix {
    void *data;
    int64_t ld;
};

/*
 * C is always the m x n output, so what BLAS calls B in trsm and trmm is C here.
 * k is a product's inner dimension, or the order of a sided A.
 * Options are BLAS's capital letters. Scalars that BLAS takes as real have no imaginary part.
 */
struct call {
    enum operation op;
    enum element type;
    char trans_a, trans_b, side, uplo, diag;
    int64_t m, n, k;
    union scalar alpha, beta;
    struct matrix matrices[OPERAND_COUNT];
};

const char *operation_name(enum operation op);
bool operation_has_type(enum operation op, enum element type);
enum family call_family(const struct call *call);

static inline bool call_is_hermitian(const struct call *call) {
    return call->op == OP_HEMM || call->op == OP_HERK || call->op == OP_HER2K;
}

/* The transpose that turns one triangle of a symmetric or Hermitian matrix into the other. */
static inline char call_mirroring(const struct call *call) {
    return call_is_hermitian(call) ? 'C' : 'T';
}

static inline bool call_has_trans_b(const struct call *call) {
    return call->op == OP_GEMM || call->op == OP_GEMMT;
}

/* C is its own other input, and there is no beta. */
static inline bool call_is_in_place(const struct call *call) {
    return call->op == OP_TRSM || call->op == OP_TRMM;
}

/* General and triangular calls are sums of products: two for syr2k and her2k, otherwise one. */
static inline int call_product_count(const struct call *call) {
    return call->op == OP_SYR2K || call->op == OP_HER2K ? 2 : 1;
}

static inline void *matrix_at(struct matrix matrix, enum element type, int64_t row, int64_t col) {
    return (char *)matrix.data + (size_t)(col * matrix.ld + row) * element_size(type);
}

/* Sets whichever of m and k the routine's signature leaves out. */
void call_complete_sizes(struct call *call);

/* The whole of an operand, as it is stored. */
struct rect call_operand_rect(const struct call *call, enum operand operand);

/* 'L' or 'U' if only that triangle of the operand is referenced, or else 0. */
char call_operand_triangle(const struct call *call, enum operand operand);

/* A and B are one matrix, as in `a @ a`. */
bool call_repeats_input(const struct call *call);

static inline size_t call_output_bytes(const struct call *call) {
    return (size_t)(call->m * call->n) * element_size(call->type);
}

/* Real operations. */
double call_flops(const struct call *call);

/* The Fortran position of the first invalid argument, or 0 for a valid call. */
int call_invalid_argument(const struct call *call);

/* False where BLAS only scales C or returns at once. */
bool call_has_arithmetic(const struct call *call);

/* False where C's old contents must not affect the result. */
bool call_reads_output(const struct call *call);
