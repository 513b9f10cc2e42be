#include "shim/host/sylvester_limits.h"

#include <float.h>
#include <stdlib.h>

#include "core/util/scan.h"

/* This covers the rounding errors in a pivot, and the ways to measure a complex number. */
enum { MARGIN = 16 };

/* A diagonal block of a Schur form. One of order 1 is `first + i imaginary`. */
struct block {
    bool is_2x2;
    double first, imaginary, last, above, below;
};

static double precision_of(enum element type) {
    return 2 * element_roundoff(type);
}

/* LAPACK keeps pivots above this, and the solution below its reciprocal. */
static double safe_minimum(const struct view *c) {
    return (element_is_single(c->type) ? FLT_MIN : DBL_MIN) * (double)c->rows * (double)c->cols /
           precision_of(c->type);
}

/* Returns the largest real or imaginary part in magnitude, passing over NaN. */
static double largest_part(const struct view *a) {
    int64_t parts = element_is_complex(a->type) ? 2 * a->rows : a->rows;
    double largest = 0;
    for (int64_t j = 0; j < a->cols; j++) {
        const void *column = view_at(*a, 0, j);
        for (int64_t i = 0; i < parts; i++) {
            double part = __builtin_fabs(real_at(a->type, column, i));
            largest = part > largest ? part : largest;
        }
    }
    return largest;
}

static bool is_finite(const struct view *a, bool is_schur_form) {
    for (int64_t j = 0; j < a->cols; j++) {
        int64_t rows = is_schur_form ? j + 1 + schur_block_starts_at(a, j) : a->rows;
        if (!elements_are_finite(a->type, view_at(*a, 0, j), (size_t)rows * element_size(a->type)))
            return false;
    }
    return true;
}

/* Lists the diagonal blocks of factor op(T). Returns their number, or 0 if two of them overlap. */
static int64_t list_blocks(const struct view *t, char trans, double factor, struct block *blocks) {
    int64_t count = 0;
    for (int64_t i = 0; i < t->rows; i++) {
        const void *corner = view_at(*t, i, i);
        struct block *block = &blocks[count++];
        *block = (struct block){schur_block_starts_at(t, i),
                                .first = factor * real_at(t->type, corner, 0)};
        if (element_is_complex(t->type))
            block->imaginary = (trans == 'N' ? factor : -factor) * real_at(t->type, corner, 1);
        if (!block->is_2x2)
            continue;
        block->below = factor * real_at(t->type, corner, 1);
        block->above = factor * real_at(t->type, corner, t->ld);
        block->last = factor * real_at(t->type, corner, t->ld + 1);
        if (schur_block_starts_at(t, ++i))
            return 0;
    }
    return count;
}

/* With complete pivoting, the second pivot is the determinant over the largest element. */
static bool shifted_pivots_exceed(const struct block *block, double shift, double threshold) {
    double first = block->first + shift, last = block->last + shift;
    double largest = larger(larger(__builtin_fabs(first), __builtin_fabs(last)),
                            larger(__builtin_fabs(block->above), __builtin_fabs(block->below)));
    return __builtin_fabs(first * last - block->above * block->below) > threshold * largest;
}

/* LAPACK judges two 2 x 2 blocks by their own elements, so the call that solves them will tell. */
static bool pivots_exceed(const struct block *x, const struct block *y, double threshold) {
    if (x->is_2x2)
        return y->is_2x2 || shifted_pivots_exceed(x, y->first, threshold);
    if (y->is_2x2)
        return shifted_pivots_exceed(y, x->first, threshold);
    return __builtin_fabs(x->first + y->first) + __builtin_fabs(x->imaginary + y->imaginary) >
           threshold;
}

/* The blocks are divided by the largest element, so that no determinant overflows. */
static bool is_separated(const struct sylvester *equation, struct block *of_a, struct block *of_b) {
    /* LAPACK's threshold takes in the elements below the diagonal too. */
    double factor = 1 / larger(largest_part(&equation->a), largest_part(&equation->b));
    double threshold =
        MARGIN * larger(precision_of(equation->c.type), factor * safe_minimum(&equation->c));
    int64_t in_a = list_blocks(&equation->a, equation->trans_a, factor, of_a),
            in_b =
                list_blocks(&equation->b, equation->trans_b, (double)equation->sign * factor, of_b);
    for (int64_t i = 0; i < in_a; i++)
        for (int64_t j = 0; j < in_b; j++)
            if (!pivots_exceed(&of_a[i], &of_b[j], threshold))
                return false;
    return in_a > 0 && in_b > 0;
}

bool sylvester_is_regular(const struct sylvester *equation) {
    const struct view *c = &equation->c;
    struct block *blocks = malloc((size_t)(c->rows + c->cols) * sizeof *blocks);
    bool is_regular = blocks && is_finite(&equation->a, true) && is_finite(&equation->b, true) &&
                      is_finite(c, false) && is_separated(equation, blocks, blocks + c->rows);
    free(blocks);
    return is_regular;
}

bool sylvester_is_in_range(const struct view *x) {
    return is_finite(x, false) && largest_part(x) < 1 / (MARGIN * safe_minimum(x));
}
