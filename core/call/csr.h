/*
 * A sparse operand X in compressed sparse row form. It holds op(X) if X is applied from the left,
 * and otherwise the transpose of op(X), so that cuSPARSE can always apply it from the left.
 */
#pragma once

#include "core/call/call.h"

/* One allocation holds the values, their column indices (sorted in each row) and row offsets. */
struct csr {
    enum element type;
    char uplo; /* of a triangular matrix, whose diagonal is always stored; otherwise 0 */
    bool is_on_right;
    int64_t rows, cols, nonzeros;
    char *block;
};

enum { CSR_ALIGNMENT = 256 };

static inline size_t csr_columns_offset(const struct csr *csr) {
    return (size_t)round_up(csr->nonzeros * (int64_t)element_size(csr->type), CSR_ALIGNMENT);
}

static inline size_t csr_starts_offset(const struct csr *csr) {
    return csr_columns_offset(csr) +
           (size_t)round_up(csr->nonzeros * (int64_t)sizeof(int32_t), CSR_ALIGNMENT);
}

static inline size_t csr_bytes(const struct csr *csr) {
    return csr_starts_offset(csr) + (size_t)(csr->rows + 1) * sizeof(int32_t);
}

static inline int32_t *csr_columns(const struct csr *csr) {
    return (int32_t *)(csr->block + csr_columns_offset(csr));
}

static inline int32_t *csr_starts(const struct csr *csr) {
    return (int32_t *)(csr->block + csr_starts_offset(csr));
}
