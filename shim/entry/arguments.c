#include "shim/entry/arguments.h"

#include <string.h>

enum { CBLAS_NO_TRANS = 111, CBLAS_UPPER = 121, CBLAS_NON_UNIT = 131 };

#define INVALID_OPTION '?'

static char fortran_option(const char *text) {
    return (char)(*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text);
}

/* CBLAS numbers each option's values consecutively from `first`. */
static char cblas_option(int value, int first, const char *letters) {
    if (value < first || value >= first + (int)strlen(letters))
        return INVALID_OPTION;
    return letters[value - first];
}

static struct matrix fortran_matrix(const struct request *request, void *data, const void *ld) {
    return (struct matrix){data, integer_at(request->binding.wide, ld)};
}

static struct matrix cblas_matrix(const struct request *request, void *data, int64_t ld) {
    return (struct matrix){data, integer_of(request->binding.wide, ld)};
}

static void read_fortran_output(struct request *request, const void *m, const void *n,
                                const void *alpha, void *c, const void *ldc) {
    struct call *call = &request->call;
    call->m = integer_at(request->binding.wide, m);
    call->n = integer_at(request->binding.wide, n);
    call->alpha = scalar_at(call->type, alpha);
    call->matrices[OPERAND_C] = fortran_matrix(request, c, ldc);
}

void read_fortran_gemm(struct request *request, FORTRAN_PARAMETERS_gemm) {
    (void)length1, (void)length2;
    struct call *call = &request->call;
    read_fortran_output(request, m, n, alpha, c, ldc);
    call->trans_a = fortran_option(trans_a);
    call->trans_b = fortran_option(trans_b);
    call->k = integer_at(request->binding.wide, k);
    call->beta = scalar_at(call->type, beta);
    call->matrices[OPERAND_A] = fortran_matrix(request, a, lda);
    call->matrices[OPERAND_B] = fortran_matrix(request, b, ldb);
}

void read_fortran_trsm(struct request *request, FORTRAN_PARAMETERS_trsm) {
    (void)length1, (void)length2, (void)length3, (void)length4;
    struct call *call = &request->call;
    read_fortran_output(request, m, n, alpha, c, ldc);
    call->side = fortran_option(side);
    call->uplo = fortran_option(uplo);
    call->trans_a = fortran_option(trans_a);
    call->diag = fortran_option(diag);
    call->k = call->side == 'L' ? call->m : call->n;
    call->matrices[OPERAND_A] = fortran_matrix(request, a, lda);
}

/* A row-major matrix is its transpose in column-major order, so m and n trade places. */
static void read_cblas_output(struct request *request, int order, int64_t m, int64_t n,
                              const void *alpha, void *c, int64_t ldc) {
    struct call *call = &request->call;
    request->transposed = order == CBLAS_ROW_MAJOR;
    call->m = integer_of(request->binding.wide, request->transposed ? n : m);
    call->n = integer_of(request->binding.wide, request->transposed ? m : n);
    call->alpha = scalar_at(call->type, alpha);
    call->matrices[OPERAND_C] = cblas_matrix(request, c, ldc);
}

/* A call has no order, so a bad one is made to spoil the transpose option instead. */
static char cblas_transpose(int order, int trans) {
    if (order != CBLAS_ROW_MAJOR && order != CBLAS_COLUMN_MAJOR)
        return INVALID_OPTION;
    return cblas_option(trans, CBLAS_NO_TRANS, "NTC");
}

void read_cblas_gemm(struct request *request, CBLAS_PARAMETERS_gemm(const void *)) {
    struct call *call = &request->call;
    read_cblas_output(request, order, m, n, alpha, c, ldc);
    bool swap = request->transposed;
    call->trans_a = cblas_transpose(order, swap ? trans_b : trans_a);
    call->trans_b = cblas_transpose(order, swap ? trans_a : trans_b);
    call->k = integer_of(request->binding.wide, k);
    call->beta = scalar_at(call->type, beta);
    call->matrices[swap ? OPERAND_B : OPERAND_A] = cblas_matrix(request, a, lda);
    call->matrices[swap ? OPERAND_A : OPERAND_B] = cblas_matrix(request, b, ldb);
}

void read_cblas_trsm(struct request *request, CBLAS_PARAMETERS_trsm(const void *)) {
    struct call *call = &request->call;
    read_cblas_output(request, order, m, n, alpha, c, ldc);
    call->side = cblas_option(side, CBLAS_LEFT, request->transposed ? "RL" : "LR");
    call->uplo = cblas_option(uplo, CBLAS_UPPER, request->transposed ? "LU" : "UL");
    call->trans_a = cblas_transpose(order, trans_a);
    call->diag = cblas_option(diag, CBLAS_NON_UNIT, "NU");
    call->k = call->side == 'L' ? call->m : call->n;
    call->matrices[OPERAND_A] = cblas_matrix(request, a, lda);
}
