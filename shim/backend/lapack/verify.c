#include "shim/backend/lapack/verify.h"

#include "shim/backend/lapack/recipes.h"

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

/* Compares two products of a probe with a matrix that has that many elements and that norm. */
static bool agree(struct solve *solve, struct view one, struct view other, int64_t elements,
                  double norm) {
    const void *left = solve_fetch(solve, one), *right = solve_fetch(solve, other);
    double squares = 0;
    for (int64_t i = 0; right && i < one.rows * (1 + element_is_complex(one.type)); i++) {
        double error = (real_at(one.type, left, i) - real_at(one.type, right, i)) / norm /
                       element_roundoff(one.type);
        squares += error * error;
    }
    return right && squares <= TOLERATED_ROUNDOFFS * TOLERATED_ROUNDOFFS * (double)elements;
}

bool is_orthonormal(struct solve *solve, struct view q) {
    struct view x = new_probe(solve, q.cols, NULL);
    return agree(solve, times(solve, q, 'C', times(solve, q, 'N', x)), x, q.rows * q.cols, 1);
}

bool maps_vectors(struct solve *solve, struct view a, char form, struct view v,
                  struct values values, struct view u) {
    struct view x = new_probe(solve, values.count, NULL),
                weighted = new_probe(solve, values.count, values.list);
    struct view image = times(solve, a, form, times(solve, v, 'N', x));
    return agree(solve, image, times(solve, u, 'N', weighted), a.rows * a.cols,
                 values_largest(values));
}
