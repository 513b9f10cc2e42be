#include "shim/backend/lapack/bunch_kaufman.h"

#include <math.h>

#include "shim/backend/lapack/pivot_block.h"
#include "shim/backend/lapack/recipes.h"

enum { PANEL_WIDTH = 32 };

#define ALPHA 0.6403882032022076 /* (1 + sqrt(17)) / 8, which minimises the bound on growth */

/*
 * Within a panel, only the columns that are examined are updated. The matrix that remains to be
 * factorised is `full` - W L', where W = L D holds the panel's columns so far.
 */
struct elimination {
    struct solve *solve;
    struct view factors;
    struct view full;         /* has both triangles, so that any column is contiguous */
    struct view panels, w, l; /* the first holds the other two, side by side */
    int64_t count, width;     /* of the columns that are eliminated: in all, and in this panel */
    void *column, *diagonal, *subdiagonal; /* on the host; the last two receive D */
    int32_t *pivots;
};

struct candidate {
    double diagonal;
    double largest; /* the size of the largest other element */
    int64_t row;    /* where that is */
    double complex element;
};

static struct span rest_of(const struct elimination *e) {
    return elimination_rest(e->solve->call, e->count);
}

/* Subtracts the panel's columns so far from these columns of the rest, which are in `part`. */
static void update(const struct elimination *e, struct span cols, struct view part) {
    struct span done = {0, e->width};
    general_product(e->solve, "NC", (struct term){-1, view_part(e->w, rest_of(e), done)},
                    view_part(e->l, cols, done), (struct term){1, part});
}

/* Brings a column up to date in W's next free column, or `offset` beyond it, and examines it. */
static struct candidate examine(const struct elimination *e, int64_t col, int64_t offset) {
    struct span rest = rest_of(e);
    struct view column = view_rows(view_column(e->w, e->width + offset), rest);
    solve_copy(e->solve, view_rows(view_column(e->full, col), rest), 'N', column);
    update(e, (struct span){col, 1}, column);
    struct candidate found = {.row = col};
    if (!solve_read_column(e->solve, column, e->column))
        return found;
    for (int64_t i = rest.start; i < span_end(rest); i++) {
        double complex element = complex_at(column.type, e->column, i - rest.start);
        double size = fabs(creal(element)) + fabs(cimag(element));
        if (i == col)
            found.diagonal = creal(element);
        else if (size > found.largest)
            found = (struct candidate){found.diagonal, size, i, element};
    }
    solve_require(e->solve, isfinite(found.diagonal) && isfinite(found.largest), REASON_NOT_FINITE);
    solve_require(e->solve, found.diagonal != 0 || found.largest > 0, REASON_BREAKDOWN);
    return found;
}

/* Applies Bunch and Kaufman's rule, and leaves the chosen columns next in W. */
static struct pivot_block choose(const struct elimination *e, struct pivot_pair *d) {
    int64_t k = elimination_column(e->solve->call, e->count);
    struct candidate own = examine(e, k, 0);
    *d = (struct pivot_pair){.first = own.diagonal};
    if (fabs(own.diagonal) >= ALPHA * own.largest)
        return (struct pivot_block){k, k, k};

    struct candidate other = examine(e, own.row, 1);
    if (fabs(own.diagonal) >= ALPHA * own.largest * (own.largest / other.largest))
        return (struct pivot_block){k, k, k};
    if (fabs(other.diagonal) < ALPHA * other.largest) {
        *d = (struct pivot_pair){own.diagonal, own.element, other.diagonal};
        return (struct pivot_block){k, k + elimination_step(e->solve->call), own.row};
    }
    d->first = other.diagonal;
    struct view w = view_rows(e->w, rest_of(e));
    solve_copy(e->solve, view_column(w, e->width + 1), 'N', view_column(w, e->width));
    return (struct pivot_block){k, k, own.row};
}

/* The pivot's own column is in W by now, so its place in `full` is simply overwritten. */
static void interchange(const struct elimination *e, struct pivot_block block) {
    if (block.row == block.last)
        return;
    struct view rows = view_rows(e->full, rest_of(e));
    solve_copy(e->solve, view_column(rows, block.last), 'N', view_column(rows, block.row));
    solve_swap_rows(e->solve, view_columns(e->full, rest_of(e)), block.last, block.row);
    solve_swap_rows(e->solve, e->panels, block.last, block.row);
}

/* Computes the block's columns of L = W inv(D). LAPACK stores them without later interchanges. */
static void eliminate(struct elimination *e, struct pivot_block block, struct pivot_pair d) {
    struct solve *solve = e->solve;
    int64_t order = pivot_block_order(block), j = e->width;
    e->count += order;
    e->width += order;
    struct view w = view_rows(e->w, rest_of(e)), l = view_rows(e->l, rest_of(e)),
                stored = view_rows(e->factors, rest_of(e)), one = view_column(w, j),
                other = view_column(w, j + 1);
    if (order == 1) {
        solve_scale(solve, (struct term){1 / creal(d.first), one}, view_column(l, j));
    } else {
        struct pivot_pair inverse = pivot_pair_inverse(solve->call, d);
        solve_add(solve, (struct term){inverse.first, one}, (struct term){inverse.coupling, other},
                  view_column(l, j));
        solve_add(solve, (struct term){conj(inverse.coupling), one},
                  (struct term){inverse.last, other}, view_column(l, j + 1));
        solve_copy(solve, view_column(l, j + 1), 'N', view_column(stored, block.last));
    }
    solve_copy(solve, view_column(l, j), 'N', view_column(stored, block.first));
}

static void record(const struct elimination *e, struct pivot_block block, struct pivot_pair d) {
    enum element type = e->factors.type;
    complex_store(type, e->diagonal, block.first, d.first);
    e->pivots[block.first] = (int32_t)block.row + 1;
    if (pivot_block_order(block) == 1)
        return;
    complex_store(type, e->diagonal, block.last, d.last);
    complex_store(type, e->subdiagonal, min64(block.first, block.last), d.coupling);
    e->pivots[block.first] = e->pivots[block.last] = -(int32_t)block.row - 1;
}

/* Beside the diagonal, the factors hold L where D has no element. */
static void store_d(const struct elimination *e) {
    enum element type = e->factors.type;
    struct view beside = view_next_diagonal(e->factors, e->solve->call->uplo);
    void *elements = solve_fetch(e->solve, beside);
    for (int64_t i = 0; elements && i < beside.cols; i += e->pivots[i] < 0 ? 2 : 1)
        if (e->pivots[i] < 0)
            complex_store(type, elements, i, complex_at(type, e->subdiagonal, i));
    solve_send(e->solve, (struct matrix){elements, 1}, beside);
    solve_send(e->solve, (struct matrix){e->diagonal, 1}, view_diagonal(e->factors));
}

void bunch_kaufman(struct solve *solve, struct view a, struct view pivots) {
    size_t column_bytes = (size_t)a.rows * element_size(a.type);
    struct elimination e = {solve, a, .full = new_mirrored(solve, OP_HEMM, a)};
    e.panels = new_matrix(solve, a.rows, 2 * (int64_t)PANEL_WIDTH);
    e.w = view_left(e.panels, PANEL_WIDTH);
    e.l = view_columns(e.panels, (struct span){PANEL_WIDTH, PANEL_WIDTH});
    e.column = solve_scratch(solve, column_bytes);
    e.diagonal = solve_scratch(solve, column_bytes);
    e.subdiagonal = solve_scratch(solve, column_bytes);
    e.pivots = solve_scratch(solve, (size_t)a.rows * sizeof *e.pivots);
    while (e.count < a.rows && solve_is_live(solve)) {
        struct pivot_pair d;
        struct pivot_block block = choose(&e, &d);
        interchange(&e, block);
        eliminate(&e, block, d);
        record(&e, block, d);
        if (e.width + 2 > PANEL_WIDTH) {
            update(&e, rest_of(&e), view_part(e.full, rest_of(&e), rest_of(&e)));
            e.width = 0;
        }
    }
    store_d(&e);
    solve_send(solve, (struct matrix){e.pivots, 0}, pivots);
}
