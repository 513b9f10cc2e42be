/* Describes one call to ?trsyl, which solves op(A) X + sign X op(B) = scale C. */
#pragma once

#include "core/call/view.h"

/*
 * A and B are in Schur form: upper triangular, but for 2 x 2 blocks on the diagonal of a real one.
 * X overwrites C.
 */
struct sylvester {
    struct view a, b, c;
    char trans_a, trans_b;
    int64_t sign;
};

/* Whether rows `row` and `row + 1` of a Schur form hold a 2 x 2 block. */
static inline bool schur_block_starts_at(const struct view *t, int64_t row) {
    return !element_is_complex(t->type) && row + 1 < t->rows &&
           real_at(t->type, view_at(*t, row + 1, row), 0) != 0;
}

/* The routine's Fortran interface, in either integer width. */
#define TRSYL_PARAMETERS                                                                           \
    const char *trana, const char *tranb, const void *isgn, const void *m, const void *n, void *a, \
        const void *lda, void *b, const void *ldb, void *c, const void *ldc, void *scale,          \
        void *info, size_t trana_length, size_t tranb_length

typedef void trsyl_routine(TRSYL_PARAMETERS);
