#include "shim/backend/lapack/verify.h"

#include "core/util/modulus.h"
#include "shim/backend/lapack/recipes.h"

/* One column of Q' Q - I may have a 1-norm of this many roundoffs times Q's number of rows. */
enum { ROUNDOFFS_IN_COLUMN = 20 };

/*
 * A whole residual may have this many roundoffs, and TOLERATED_ROUNDOFFS more for each row. Below
 * order 256 a row gets only the order's square root, to stay within LAPACK's tests of geev.
 */
enum { ROUNDOFFS_IN_ANY_RESIDUAL = 40 };

enum { ELEMENTS_IN_NORM_BLOCK = 1 << 19 };

double probe_at(int64_t index) {
    uint64_t bits = (uint64_t)(index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
    return (bits >> 63 ? -1 : 1) * (0.75 + (double)(bits >> 32 & 0xFF) / 512);
}

struct view new_probe(struct solve *solve, int64_t count, const double *weights,
                      const int64_t *order) {
    struct view view = new_matrix(solve, count, 1);
    void *probe = solve_scratch(solve, (size_t)count * element_size(view.type));
    for (int64_t i = 0; i < count && probe; i++)
        complex_store(view.type, probe, i,
                      probe_at(order ? order[i] : i) * (weights ? weights[i] : 1));
    solve_send(solve, (struct matrix){probe, count}, view);
    return view;
}

/* `form` is as for maps_vectors. */
static struct view times(struct solve *solve, struct view a, char form, struct view x) {
    struct view y = new_matrix(solve, form == 'N' ? a.rows : a.cols, 1);
    if (option_is_among(form, "LU"))
        multiply_mirrored(solve, OP_HEMM, a, form, x, y);
    else
        multiply(solve, a, form, x, y);
    return y;
}

struct agreement {
    bool is_close;
    int64_t worst_row;
};

static struct agreement compare(struct solve *solve, struct view one, struct view other,
                                int64_t elements, double norm) {
    const void *left = solve_fetch(solve, one), *right = solve_fetch(solve, other);
    int64_t parts = 1 + element_is_complex(one.type), worst_row = 0;
    double squares = 0, worst = 0;
    for (int64_t i = 0; right && i < one.rows * parts; i++) {
        double error = (real_at(one.type, left, i) - real_at(one.type, right, i)) / norm /
                       element_roundoff(one.type);
        squares += error * error;
        if (error * error > worst) {
            worst = error * error;
            worst_row = i / parts;
        }
    }
    return (struct agreement){right && squares <= TOLERATED_ROUNDOFFS * TOLERATED_ROUNDOFFS *
                                                      (double)elements,
                              worst_row};
}

bool products_agree(struct solve *solve, struct view one, struct view other, int64_t elements,
                    double norm) {
    return compare(solve, one, other, elements, norm).is_close;
}

static bool has_orthonormal_column(struct solve *solve, struct view q, int64_t j) {
    struct view column = view_column(q, j);
    void *products = solve_fetch(solve, times(solve, q, 'C', column));
    if (!products)
        return false;
    char *own = (char *)products + (size_t)j * element_size(q.type);
    real_store(q.type, own, 0, real_at(q.type, own, 0) - 1);
    double sum = 0;
    for (int64_t i = 0; i < q.cols; i++)
        sum += modulus_at(q.type, products, i);
    return sum <= ROUNDOFFS_IN_COLUMN * element_roundoff(q.type) * (double)q.rows;
}

/*
 * One wrong reflector gives an error of rank one, to which the probe may be nearly orthogonal. So
 * the column at which the probe's error is largest is also tested, which makes a miss rare. That
 * test is not short-circuited, since the measuring pass must see it.
 */
bool is_orthonormal(struct solve *solve, struct view q) {
    struct view x = new_probe(solve, q.cols, NULL, NULL);
    struct agreement found =
        compare(solve, times(solve, q, 'C', times(solve, q, 'N', x)), x, q.rows * q.cols, 1);
    return has_orthonormal_column(solve, q, found.worst_row) && found.is_close;
}

bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u) {
    struct view x = new_probe(solve, values.count, NULL, NULL),
                weighted = new_probe(solve, values.count, values.list, NULL);
    struct view image = times(solve, a, form, times(solve, v, 'N', x));
    return products_agree(solve, image, times(solve, u, 'N', weighted), a.rows * a.cols,
                          values_largest(values));
}

/* A block at a time, since fresh memory for all of it would take longer to fault in than to fill.
 */
static double one_norm(struct solve *solve, struct view a, void *buffer, int64_t width) {
    double norm = 0;
    for (int64_t j = 0; j < a.cols; j += width) {
        struct view block = view_columns(a, span_slice(view_rect(a).cols, j, width));
        struct matrix host = {buffer, a.rows};
        solve_download(solve, block, WHOLE, host);
        if (solve_is_live(solve))
            norm = larger(norm, host_norm((struct norm){.a = view_on_host(host, block, WHOLE)}));
    }
    return norm;
}

bool is_small_residual(struct solve *solve, struct view residual, struct view a) {
    int64_t width = clamp64(ELEMENTS_IN_NORM_BLOCK / a.rows, 1, a.cols);
    void *buffer = solve_scratch(solve, (size_t)view_bytes(view_left(a, width)));
    double n = (double)a.rows,
           roundoffs = ROUNDOFFS_IN_ANY_RESIDUAL + n * smaller(TOLERATED_ROUNDOFFS, square_root(n)),
           allowed = roundoffs * element_roundoff(a.type) * one_norm(solve, a, buffer, width);
    return one_norm(solve, residual, buffer, width) <= allowed && solve_is_live(solve);
}
