/* Copies between a strided part of the program's matrix and a packed staging slot. */
#pragma once

#include <stdatomic.h>

#include "core/call/piece.h"

/* The part of the copy that a call references. `uplo` is 0 where all of it is. */
struct triangle {
    char uplo;
    bool without_diagonal;
    bool real_diagonal;   /* its imaginary parts arrive as zero, as a Hermitian matrix's must */
    int64_t diagonal_row; /* in the copy's first column; it may lie outside the copy */
    int64_t element_size;
};

/* What has passed through some copies. */
struct exponent_scan {
    atomic_int top_exponent; /* as elements_top_exponent */
    atomic_bool not_finite;
};

struct copy {
    char *matrix, *slot;
    size_t pitch, column_bytes, columns;
    bool into_matrix;
    bool streams_into_slot; /* around the cache, as every copy into the matrix does */
    struct triangle triangle;
    enum element type;
    struct exponent_scan *exponent_scan; /* NULL if nobody wants one */
};

struct copy copy_of(const struct call *call, struct region region, char *slot, bool into_matrix);

static inline size_t copy_bytes(const struct copy *copy) {
    return copy->column_bytes * copy->columns;
}

/* Does the part of the copy that covers the slot's bytes from `start` up to `end`. */
void copy_range(const struct copy *copy, size_t start, size_t end);
