#include "shim/backend/lapack/reflectors.h"

#include "shim/backend/lapack/recipes.h"

enum { BLOCK_WIDTH = 256 };

/* A block of reflectors multiplies by I - V T V'. These buffers serve each block in turn. */
struct block {
    struct view identity, v, t, coupling;
    struct view projected, weighted; /* V' B and op(T) V' B */
};

static struct block new_block(struct solve *solve, struct reflectors q, int64_t cols) {
    int64_t width = min64(BLOCK_WIDTH, q.tau.rows);
    struct block block = {.identity = new_identity(solve, width)};
    block.v = new_matrix(solve, q.a.rows, width);
    block.t = new_matrix(solve, width, width);
    block.coupling = new_matrix(solve, width, width);
    block.projected = new_matrix(solve, width, max64(cols, width));
    block.weighted = new_matrix(solve, width, cols);
    return block;
}

static struct view gather_v(struct solve *solve, struct view stored, const struct block *block) {
    int64_t width = stored.cols;
    struct view v = view_corner(block->v, stored.rows, width);
    solve_copy(solve, stored, 'N', v);
    solve_copy(solve, view_corner(block->identity, width, width), 'N', view_top(v, width));
    apply_triangle(solve, OP_TRMM, 'L', (struct factor){stored, 'L', 'N', 'U'}, view_top(v, width));
    return v;
}

/*
 * With D = diag(tau), and S the part of V' V above the diagonal, T solves (I + D S) T = D. Unlike
 * the usual form, inv(T) = inv(D) + S, this allows a tau of 0.
 */
static struct view compute_t(struct solve *solve, struct view v, struct view tau,
                             const struct block *block) {
    struct view t = view_corner(block->t, v.cols, v.cols),
                products = view_corner(block->projected, v.cols, v.cols),
                coupling = view_corner(block->coupling, v.cols, v.cols);
    solve_clear(solve, block->t);
    solve_copy(solve, tau, 'T', view_diagonal(t));
    multiply(solve, v, 'C', v, products);
    multiply(solve, t, 'N', products, coupling);
    apply_triangle(solve, OP_TRSM, 'L', (struct factor){coupling, 'U', 'N', 'U'}, t);
    return t;
}

/* If B starts as the identity, a block leaves the columns before its own unchanged. */
static void apply_blocks(struct solve *solve, struct reflectors q, char trans, struct view b,
                         bool is_identity) {
    int64_t used = solve->used;
    struct block block = new_block(solve, q, b.cols);
    for (int64_t i = 0; i < divide_up(q.tau.rows, BLOCK_WIDTH); i++) {
        struct span own =
                        span_nth_slice((struct span){0, q.tau.rows}, BLOCK_WIDTH, i, trans == 'N'),
                    rows = span_between(own.start, b.rows);
        struct view v = gather_v(solve, view_part(q.a, rows, own), &block),
                    t = compute_t(solve, v, view_part(q.tau, own, (struct span){0, 1}), &block),
                    part = view_part(b, rows, span_between(is_identity ? own.start : 0, b.cols)),
                    projected = view_corner(block.projected, own.count, part.cols),
                    weighted = view_corner(block.weighted, own.count, part.cols);
        multiply(solve, v, 'C', part, projected);
        multiply(solve, t, trans, projected, weighted);
        add_product(solve, -1, v, 'N', weighted, part);
    }
    solve_release(solve, used);
}

void reflectors_apply(struct solve *solve, struct reflectors q, char trans, struct view b) {
    apply_blocks(solve, q, trans, b, false);
}

struct view reflectors_form(struct solve *solve, struct reflectors q, int64_t cols) {
    struct view result = new_diagonal(solve, q.a.rows, cols, 1);
    apply_blocks(solve, q, 'N', result, true);
    return result;
}

struct view reflectors_extend(struct solve *solve, struct reflectors q, struct view top) {
    struct view result = new_matrix(solve, q.a.rows, top.cols);
    solve_clear(solve, result);
    solve_copy(solve, top, 'N', view_top(result, top.rows));
    reflectors_apply(solve, q, 'N', result);
    return result;
}
