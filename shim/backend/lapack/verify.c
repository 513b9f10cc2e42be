#include "shim/backend/lapack/verify.h"

#include "core/util/modulus.h"
#include "shim/backend/lapack/recipes.h"

/* One column of Q' Q - I may have a 1-norm of this many roundoffs times Q's number of rows. */
enum { ROUNDOFFS_IN_COLUMN = 20 };

double probe_at(int64_t index) {
    uint64_t bits = (uint64_t)(index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
    return (bits >> 63 ? -1 : 1) * (0.75 + (double)(bits >> 32 & 0xFF) / 512);
}

/* `weights` may be NULL. */
static struct view new_probe(struct solve *solve, int64_t count, const double *weights) {
    struct view view = new_matrix(solve, count, 1);
    struct matrix probe = {solve_scratch(solve, (size_t)count * element_size(view.type)), count};
    for (int64_t i = 0; i < count && probe.data; i++)
        real_store(view.type, matrix_at(probe, view.type, i, 0), 0,
                   probe_at(i) * (weights ? weights[i] : 1));
    solve_send(solve, probe, view);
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

/* Compares two products of a probe with a matrix that has that many elements and that norm. */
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

static bool has_orthonormal_column(struct solve *solve, struct view q, int64_t j) {
    struct view column = view_part(q, (struct span){0, q.rows}, (struct span){j, 1});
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
    struct view x = new_probe(solve, q.cols, NULL);
    struct agreement found =
        compare(solve, times(solve, q, 'C', times(solve, q, 'N', x)), x, q.rows * q.cols, 1);
    return has_orthonormal_column(solve, q, found.worst_row) && found.is_close;
}

bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u) {
    struct view x = new_probe(solve, values.count, NULL),
                weighted = new_probe(solve, values.count, values.list);
    struct view image = times(solve, a, form, times(solve, v, 'N', x));
    struct agreement found = compare(solve, image, times(solve, u, 'N', weighted), a.rows * a.cols,
                                     values_largest(values));
    return found.is_close;
}
