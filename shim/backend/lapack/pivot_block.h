/*
 * Describes the blocks of D in an indefinite factorisation, A = L D L'. LAPACK eliminates a lower
 * triangle from the first column on, and an upper one from the last column back.
 */
#pragma once

#include "core/call/lapack.h"
#include "core/util/complex_element.h"

struct pivot_block {
    int64_t first,
        last;    /* its columns in the order of elimination, which are equal if it has one */
    int64_t row; /* that was exchanged with `last` */
};

static inline int64_t elimination_step(const struct call *call) {
    return call->uplo == 'L' ? 1 : -1;
}

/* Returns the column that is eliminated after `count` others. */
static inline int64_t elimination_column(const struct call *call, int64_t count) {
    return call->uplo == 'L' ? count : call->n - 1 - count;
}

/* Returns the columns that remain once `count` have been eliminated. */
static inline struct span elimination_rest(const struct call *call, int64_t count) {
    return (struct span){call->uplo == 'L' ? count : 0, call->n - count};
}

static inline int64_t pivot_block_order(struct pivot_block block) {
    return block.first == block.last ? 1 : 2;
}

/* Reads the block that follows `count` columns. Returns false if sytrf could not have written it.
 */
static inline bool pivot_block_read(const struct call *call, const struct lapack *pivots,
                                    int64_t count, struct pivot_block *block) {
    int64_t first = elimination_column(call, count),
            pivot = lapack_element(pivots, ARG_pivots, first);
    *block = (struct pivot_block){first, pivot < 0 ? first + elimination_step(call) : first,
                                  pivot < 0 ? -(pivot + 1) : pivot - 1};
    return block->row >= 0 && block->row < call->n &&
           (block->row - block->last) * elimination_step(call) >= 0 &&
           lapack_element(pivots, ARG_pivots, block->last) == pivot;
}

/* The elements of a block of order 2. `coupling` is in the last row and the first column. */
struct pivot_pair {
    double complex first, coupling, last;
};

/* Returns the element that mirrors this one across the diagonal. */
static inline double complex mirror_of(const struct call *call, double complex element) {
    return lapack_is_hermitian(call) ? conj(element) : element;
}

/* Dividing by the coupling first keeps the determinant in range. */
static inline struct pivot_pair pivot_pair_inverse(const struct call *call, struct pivot_pair d) {
    double complex scale = lapack_is_hermitian(call) ? complex_modulus(d.coupling) : d.coupling,
                   first = d.first / scale, last = d.last / scale,
                   divisor = scale * (first * last - 1);
    return (struct pivot_pair){last / divisor, -d.coupling / scale / divisor, first / divisor};
}
