/* One BLAS call: column-major, 64-bit sizes, tagged with its element type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum operation { OP_GEMM, OP_TRSM, OPERATION_COUNT };
enum element { TYPE_S, TYPE_D, TYPE_C, TYPE_Z, TYPE_COUNT };
enum operand { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT };

/* Real part, then imaginary part, in the call's precision. */
union scalar {
    float single[2];
    double twice[2];
};

struct matrix {
    void *data;
    int64_t ld;
};

/*
 * C is always the m x n output, so trsm's right-hand sides are C here and it has no B.
 * k is gemm's inner dimension, or the order of trsm's triangle.
 * Options are BLAS's capital letters; anything else makes the call invalid.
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
char element_letter(enum element type);

static inline bool element_is_complex(enum element type) {
    return type == TYPE_C || type == TYPE_Z;
}

static inline bool element_is_single(enum element type) {
    return type == TYPE_S || type == TYPE_C;
}

static inline size_t element_size(enum element type) {
    return (element_is_single(type) ? sizeof(float) : sizeof(double)) *
           (element_is_complex(type) ? 2 : 1);
}

static inline void *matrix_at(struct matrix matrix, enum element type, int64_t row, int64_t col) {
    return (char *)matrix.data + (size_t)(col * matrix.ld + row) * element_size(type);
}

union scalar scalar_of(enum element type, int value);
union scalar scalar_at(enum element type, const void *address);

/* Looks at the bits, so it raises no flag and denormals-are-zero cannot fool it. */
bool scalar_is_zero(enum element type, union scalar value);

/* The Fortran position of the first invalid argument, or 0 for a valid call. */
int call_invalid_argument(const struct call *call);

/* False where BLAS only scales C or returns at once. */
bool call_has_arithmetic(const struct call *call);

/* False where C's old contents must not affect the result. */
bool call_reads_output(const struct call *call);
