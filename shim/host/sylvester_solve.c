#include "shim/host/sylvester_solve.h"

#include <stdlib.h>

#include "shim/host/sylvester_limits.h"
#include "shim/staging/pack.h"

enum { MAX_LEAF_ORDER = 16 }; /* from 8 to 24, the time hardly changes */

struct recursion {
    struct sylvester equation; /* its C is our copy */
    const struct sylvester_kernels *kernels;
};

/* A library with 32-bit integers uses the low halves of these. */
__attribute__((noinline)) static bool solve_leaf(const struct recursion *recursion,
                                                 const struct rect *part) {
    const struct sylvester *equation = &recursion->equation;
    int64_t i = part->rows.start, j = part->cols.start, info = 0;
    union scalar scale = {0};
    recursion->kernels->trsyl(&equation->trans_a, &equation->trans_b, &equation->sign,
                              &part->rows.count, &part->cols.count, view_at(equation->a, i, i),
                              &equation->a.ld, view_at(equation->b, j, j), &equation->b.ld,
                              view_at(equation->c, i, j), &equation->c.ld, &scale, &info, 1, 1);
    return info == 0 && real_at(equation->c.type, &scale, 0) == 1;
}

static struct matrix matrix_from(const struct view *view, int64_t row, int64_t col) {
    return (struct matrix){view_at(*view, row, col), view->ld};
}

/* Takes a solved part of X out of the right-hand side of the part beside it. */
__attribute__((noinline)) static void
eliminate(const struct recursion *recursion, const struct rect *solved, const struct rect *next) {
    const struct sylvester *equation = &recursion->equation;
    bool through_a = solved->rows.start != next->rows.start;
    struct span from = through_a ? solved->rows : solved->cols,
                to = through_a ? next->rows : next->cols;
    struct matrix x = matrix_from(&equation->c, solved->rows.start, solved->cols.start),
                  coupling = matrix_from(through_a ? &equation->a : &equation->b,
                                         min64(from.start, to.start), max64(from.start, to.start));
    enum element type = equation->c.type;
    struct call call = {
        .op = OP_GEMM,
        .type = type,
        .trans_a = (char)(through_a ? equation->trans_a : 'N'),
        .trans_b = (char)(through_a ? 'N' : equation->trans_b),
        .m = next->rows.count,
        .n = next->cols.count,
        .k = from.count,
        .alpha = scalar_of(type, through_a ? -1 : (int)-equation->sign),
        .beta = scalar_of(type, 1),
        .matrices = {through_a ? coupling : x, through_a ? x : coupling,
                     matrix_from(&equation->c, next->rows.start, next->cols.start)},
    };
    recursion->kernels->gemm(recursion->kernels, &call);
}

/* Halves a range of T's rows, but not within a 2 x 2 block. */
static void halve(const struct view *t, bool backwards, struct span *first, struct span *second) {
    struct span whole = *first;
    int64_t middle = whole.start + whole.count / 2;
    middle += schur_block_starts_at(t, middle - 1);
    *(backwards ? second : first) = span_between(whole.start, middle);
    *(backwards ? first : second) = span_between(middle, span_end(whole));
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic
static bool solve_part(const struct recursion *recursion, const struct rect *part) {
    const struct sylvester *equation = &recursion->equation;
    if (max64(part->rows.count, part->cols.count) <= MAX_LEAF_ORDER)
        return solve_leaf(recursion, part);
    struct rect first = *part, second = *part;
    if (part->rows.count >= part->cols.count)
        halve(&equation->a, equation->trans_a == 'N', &first.rows, &second.rows);
    else
        halve(&equation->b, equation->trans_b != 'N', &first.cols, &second.cols);
    if (!solve_part(recursion, &first))
        return false;
    eliminate(recursion, &first, &second);
    return solve_part(recursion, &second);
}

static void copy_whole(const struct view *c, void *packed, bool into_c) {
    struct copy copy = copy_of(*c, view_rect(*c), packed, into_c);
    copy_range(&copy, 0, copy_bytes(&copy));
}

bool sylvester_solve(const struct sylvester *equation, const struct sylvester_kernels *kernels) {
    if (!sylvester_is_regular(equation))
        return false;
    struct recursion recursion = {*equation, kernels};
    struct view *x = &recursion.equation.c;
    x->ld = x->rows;
    /* In some releases, OpenBLAS's complex dot product reads one step beyond the end of a row. */
    x->data = malloc((size_t)(x->rows * (x->cols + 1)) * element_size(x->type));
    if (!x->data)
        return false;
    copy_whole(&equation->c, x->data, false);
    struct rect whole = view_rect(*x);
    bool is_solved = solve_part(&recursion, &whole) && sylvester_is_in_range(x);
    if (is_solved)
        copy_whole(&equation->c, x->data, true);
    free(x->data);
    return is_solved;
}
