#include "shim/backend/lapack/tridiagonal.h"

#include "shim/backend/lapack/recipes.h"

enum { DIAGONALS = 3, BLOCK_WIDTH = 128 };

static struct view band_of(struct view square) {
    struct view band = view_diagonal(square);
    band.data = view_at(square, -1, 0);
    band.rows = DIAGONALS;
    return band;
}

struct tridiagonal tridiagonal_new(struct solve *solve) {
    const struct call *call = solve->call;
    return (struct tridiagonal){
        solve_scratch(solve, (size_t)call->n * DIAGONALS * element_size(call->type)), call->type};
}

struct view new_with_margins(struct solve *solve) {
    int64_t n = solve->call->n;
    return view_part(new_matrix(solve, n + 1, n + 1), (struct span){0, n}, (struct span){1, n});
}

struct tridiagonal tridiagonal_fetch(struct solve *solve, struct view from) {
    return (struct tridiagonal){solve_fetch(solve, band_of(from)), from.type};
}

void tridiagonal_send(struct solve *solve, struct tridiagonal t, struct view to) {
    solve_send(solve, (struct matrix){t.band, DIAGONALS}, band_of(to));
}

/*
 * With a leading dimension that is one less, band storage looks like a full matrix near the
 * diagonal. The band has enough zeros for that to hold throughout a block.
 */
struct view tridiagonal_upload(struct solve *solve, struct tridiagonal t) {
    int64_t n = solve->call->n;
    struct view square = new_matrix(solve, min64(n, BLOCK_WIDTH) + DIAGONALS, n);
    solve_clear(solve, square);
    square.data = view_at(square, 1, 0);
    square.rows = n;
    square.ld--;
    tridiagonal_send(solve, t, square);
    return square;
}

void tridiagonal_apply(struct solve *solve, struct view t, char side, struct view x,
                       struct view product) {
    struct span all = {0, t.rows};
    for (int64_t i = 0; i < t.rows; i += BLOCK_WIDTH) {
        struct span own = span_slice(all, i, BLOCK_WIDTH),
                    near = span_overlap(all, (struct span){own.start - 1, own.count + 2});
        if (side == 'L')
            multiply(solve, view_part(t, own, near), 'N', view_rows(x, near),
                     view_rows(product, own));
        else
            multiply(solve, view_columns(x, near), 'N', view_part(t, near, own),
                     view_columns(product, own));
    }
}
