#include "core/call.h"

#include <string.h>

const char *operation_name(enum operation op) {
    static const char *const names[OPERATION_COUNT] = {[OP_GEMM] = "gemm", [OP_TRSM] = "trsm"};
    return names[op];
}

char element_letter(enum element type) {
    return "sdcz"[type];
}

union scalar scalar_of(enum element type, int value) {
    union scalar scalar = {.twice = {0, 0}};
    if (element_is_single(type))
        scalar.single[0] = (float)value;
    else
        scalar.twice[0] = value;
    return scalar;
}

union scalar scalar_at(enum element type, const void *address) {
    union scalar scalar = {.twice = {0, 0}};
    memcpy(&scalar, address, element_size(type));
    return scalar;
}

bool scalar_is_zero(enum element type, union scalar value) {
    uint64_t bits[2] = {0, 0};
    memcpy(bits, &value, element_size(type));
    uint64_t signs = element_is_single(type) ? 0x8000000080000000 : 0x8000000000000000;
    return ((bits[0] | bits[1]) & ~signs) == 0;
}

static bool is_transpose(char option) {
    return option == 'N' || option == 'T' || option == 'C';
}

static bool holds_rows(const struct call *call, enum operand operand, int64_t rows) {
    return call->matrices[operand].ld >= (rows > 1 ? rows : 1);
}

static int first_set(const bool *flags, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (flags[i])
            return (int)i;
    return 0;
}

static int gemm_invalid_argument(const struct call *call) {
    const bool invalid[] = {
        [1] = !is_transpose(call->trans_a),
        [2] = !is_transpose(call->trans_b),
        [3] = call->m < 0,
        [4] = call->n < 0,
        [5] = call->k < 0,
        [8] = !holds_rows(call, OPERAND_A, call->trans_a == 'N' ? call->m : call->k),
        [10] = !holds_rows(call, OPERAND_B, call->trans_b == 'N' ? call->k : call->n),
        [13] = !holds_rows(call, OPERAND_C, call->m),
    };
    return first_set(invalid, sizeof invalid / sizeof *invalid);
}

static int trsm_invalid_argument(const struct call *call) {
    const bool invalid[] = {
        [1] = call->side != 'L' && call->side != 'R',
        [2] = call->uplo != 'L' && call->uplo != 'U',
        [3] = !is_transpose(call->trans_a),
        [4] = call->diag != 'N' && call->diag != 'U',
        [5] = call->m < 0,
        [6] = call->n < 0,
        [9] = !holds_rows(call, OPERAND_A, call->k),
        [11] = !holds_rows(call, OPERAND_C, call->m),
    };
    return first_set(invalid, sizeof invalid / sizeof *invalid);
}

int call_invalid_argument(const struct call *call) {
    return call->op == OP_GEMM ? gemm_invalid_argument(call) : trsm_invalid_argument(call);
}

bool call_has_arithmetic(const struct call *call) {
    return call->m > 0 && call->n > 0 && call->k > 0 && !scalar_is_zero(call->type, call->alpha);
}

bool call_reads_output(const struct call *call) {
    return call->op == OP_TRSM || !scalar_is_zero(call->type, call->beta);
}
