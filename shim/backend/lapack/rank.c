#include "shim/backend/lapack/rank.h"

/* `value` is the norm of the unit row vector `y` times the triangle so far. */
struct estimate {
    double value;
    double complex *y;
};

/* The singular values of [f g; 0 h], and the left singular vector of the greater. */
struct small_svd {
    double greater, lesser;
    double complex vector; /* its two elements are this number's parts */
};

static struct small_svd decompose_triangle(double f, double g, double h) {
    double greater = (hypotenuse(f + h, g) + hypotenuse(f - h, g)) / 2;
    if (!(greater > 0))
        return (struct small_svd){0, 0, 1};
    double lesser = f * (h / greater);
    f /= greater;
    g /= greater;
    h /= greater;
    double gap = (f * f + g * g - h * h) / 2, radius = hypotenuse(gap, g * h);
    return (struct small_svd){greater, lesser,
                              complex_phase(gap >= 0 ? complex_of(gap + radius, g * h)
                                                     : complex_of(g * h, radius - gap))};
}

/* The new vector is the combination of y and the next unit vector that has the extreme norm. */
static void extend(struct estimate *estimate, bool seeks_least, struct view r, int64_t j) {
    const void *column = view_at(r, 0, j);
    double complex product = 0, diagonal = complex_at(r.type, column, j);
    for (int64_t i = 0; i < j; i++)
        product += estimate->y[i] * complex_at(r.type, column, i);
    struct small_svd svd =
        decompose_triangle(estimate->value, complex_modulus(product), complex_modulus(diagonal));
    double complex vector = seeks_least ? svd.vector * I : svd.vector,
                   weight = creal(vector) * conj(complex_phase(product));
    for (int64_t i = 0; i < j; i++)
        estimate->y[i] *= weight;
    estimate->y[j] = cimag(vector) * conj(complex_phase(diagonal));
    estimate->value = seeks_least ? svd.lesser : svd.greater;
}

int64_t rank_estimate(struct solve *solve, struct view r, double rcond) {
    int64_t count = min64(r.rows, r.cols), rank = 1;
    double complex *vectors = solve_scratch(solve, 2 * (size_t)count * sizeof *vectors);
    if (!vectors)
        return 0;
    double first = modulus_at(r.type, r.data, 0);
    if (!(first > 0))
        return 0;
    struct estimate least = {first, vectors}, most = {first, vectors + count};
    least.y[0] = most.y[0] = 1;
    for (; rank < count; rank++) {
        extend(&least, true, r, rank);
        extend(&most, false, r, rank);
        if (!(most.value * rcond <= least.value))
            break;
    }
    return rank;
}
