/*
 * The recipe for the Schur form, which cuSOLVER lacks. It needs a basis V with A V = V W, for any W
 * that is triangular but for blocks of order 2. If V = Q R, then Q' A Q has the same form. Rounding
 * errors grow with V's condition number, so each result is checked.
 *
 * For a sorted form, dispatch/sorted_schur.c has already run geev and called SELECT.
 */
#include <math.h>

#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/reflectors.h"
#include "shim/backend/lapack/spectrum.h"
#include "shim/backend/lapack/tridiagonal.h"
#include "shim/backend/lapack/verify.h"

/*
 * Puts the selected eigenpairs first, and returns the eigenvalues in their new order. gees has no
 * VT of its own, so the eigenvectors arrive as that argument.
 */
static double complex *sorted_eigenvectors(struct solve *solve, struct view a, struct view v) {
    const struct call *call = solve->call;
    int64_t placed = 0;
    struct view given = new_matrix(solve, a.rows, a.cols);
    solve_upload(solve, callers_array(solve, ARG_vt, ARG_ldvt), WHOLE, given);
    double complex *values = solve_scratch(solve, (size_t)call->n * sizeof *values);
    for (int is_selected = 1; is_selected >= 0 && values; is_selected--) {
        for (int64_t j = 0; j < call->n; j++) {
            if (lapack_element(call->lapack, ARG_bwork, j) != is_selected)
                continue;
            solve_copy(solve, view_column(given, j), 'N', view_column(v, placed));
            values[placed++] = spectrum_stored_at(call, j);
        }
    }
    return values;
}

/* These are nearly dependent if the matrix is far from normal. */
static double complex *eigenvectors(struct solve *solve, struct view a, struct view v) {
    return spectrum_compute(solve, new_copy(solve, a, 'N'), v);
}

/*
 * This basis is good for any matrix, but takes longer. Like LAPACK's, cuSOLVER's geev leaves the
 * Schur form in place of its input, though that is not documented. The Schur form of [0 I; 0 A] is
 * [0 Z; 0 T], where Z holds A's Schur vectors, with any scaling from geev's balancing.
 */
static double complex *schur_vectors(struct solve *solve, struct view a, struct view v) {
    struct span first = {0, a.rows}, second = {a.rows, a.rows};
    struct view bordered = new_matrix(solve, 2 * a.rows, 2 * a.rows),
                corner = view_part(bordered, first, second);
    union scalar one = scalar_of(a.type, 1);
    solve_clear(solve, bordered);
    solve_send(solve, (struct matrix){&one, 0}, view_diagonal(corner));
    solve_copy(solve, a, 'N', view_part(bordered, second, second));
    double complex *values =
        spectrum_compute(solve, bordered, new_matrix(solve, bordered.rows, bordered.cols));
    solve_copy(solve, corner, 'N', v);
    return values ? values + a.rows : NULL;
}

/* Computes T = Q' A Q, and leaves A Q in `image`. */
static void transform(struct solve *solve, struct view a, struct view q, struct view image,
                      struct view t) {
    multiply(solve, a, 'N', q, image);
    multiply(solve, q, 'C', image, t);
}

/* Returns cos + i sin of the rotation that makes the block's two diagonal elements equal. */
static double complex rotation_for(struct tridiagonal t, int64_t j) {
    double sum = creal(tridiagonal_at(t, j, j + 1) + tridiagonal_at(t, j + 1, j)),
           difference = creal(tridiagonal_at(t, j, j) - tridiagonal_at(t, j + 1, j + 1));
    double complex twice = complex_phase(complex_of(sum, -difference) * (sum < 0 ? -1 : 1));
    return complex_phase(1 + twice);
}

/* LAPACK's standard form has equal elements on the diagonal of each block of order 2. */
static struct view standardising_rotations(struct solve *solve, struct view t,
                                           const double complex *values) {
    struct tridiagonal band = tridiagonal_fetch(solve, t), g = tridiagonal_new(solve);
    for (int64_t j = 0, order; j < t.cols && g.band; j += order) {
        order = spectrum_block_order(solve->call, values[j]);
        double complex rotation = order == 2 ? rotation_for(band, j) : 1;
        tridiagonal_set(g, j, j, creal(rotation));
        if (order == 1)
            continue;
        tridiagonal_set(g, j + 1, j + 1, creal(rotation));
        tridiagonal_set(g, j + 1, j, cimag(rotation));
        tridiagonal_set(g, j, j + 1, -cimag(rotation));
    }
    return tridiagonal_upload(solve, g);
}

/* The product of the two off-diagonal elements must be minus the imaginary part's square. */
static void fit_coupling(struct tridiagonal band, int64_t j, double imaginary) {
    double above = creal(tridiagonal_at(band, j, j + 1)),
           below = creal(tridiagonal_at(band, j + 1, j));
    if (fabs(above) >= fabs(below))
        tridiagonal_set(band, j + 1, j, -imaginary * (imaginary / above));
    else
        tridiagonal_set(band, j, j + 1, -imaginary * (imaginary / below));
}

/*
 * Gives T exact zeros below its blocks, and exactly these eigenvalues, which are the
 * ones that SELECT saw. The check covers both changes.
 */
static void make_form_exact(struct solve *solve, struct view t, const double complex *values) {
    struct tridiagonal band = tridiagonal_fetch(solve, t);
    for (int64_t j = 0; j < t.cols && band.band; j++) {
        tridiagonal_set(band, j, j, values[j]);
        if (spectrum_block_order(solve->call, values[j]) == 2)
            fit_coupling(band, j, cimag(values[j]));
        else
            tridiagonal_set(band, j + 1, j, 0);
    }
    int64_t used = solve->used;
    solve_copy(solve, new_r(solve, t, 'N'), 'N', t);
    solve_release(solve, used);
    tridiagonal_send(solve, band, t);
}

struct schur {
    struct view a, q, t;
    const double complex *values;
};

/* Returns whether the result passed its check. */
static bool try_basis(struct solve *solve, struct schur *schur,
                      __typeof__(eigenvectors) find_basis) {
    struct view a = schur->a, q = schur->q, t = schur->t;
    int64_t used = solve->used;
    schur->values = find_basis(solve, a, t);
    solve_release(solve, used);

    struct view tau = new_matrix(solve, a.rows, 1);
    solve_kernel(solve, (struct solver_kernel){KERNEL_geqrf, .a = t, .list = tau});
    struct view image = reflectors_form(solve, (struct reflectors){t, tau}, a.cols);
    solve_copy(solve, image, 'N', q);
    transform(solve, a, q, image, t);
    if (!element_is_complex(a.type)) {
        tridiagonal_apply(solve, standardising_rotations(solve, t, schur->values), 'R', q, image);
        solve_copy(solve, image, 'N', q);
        transform(solve, a, q, image, t);
    }
    make_form_exact(solve, t, schur->values);

    add_product(solve, -1, q, 'N', t, image);
    bool has_q = is_orthonormal(solve, q), is_right = is_small_residual(solve, image, a) && has_q;
    solve_release(solve, used);
    return is_right;
}

void recipe_gees(struct solve *solve) {
    const struct call *call = solve->call;
    bool is_sorted = lapack_option(call->lapack, ARG_sort) == 'S';
    struct schur schur = {.a = new_matrix(solve, call->n, call->n)};
    schur.q = new_matrix(solve, call->n, call->n);
    schur.t = new_with_margins(solve);
    solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, schur.a);
    solve_verify(solve, is_sorted ? try_basis(solve, &schur, sorted_eigenvectors)
                                  : try_basis(solve, &schur, eigenvectors) ||
                                        try_basis(solve, &schur, schur_vectors));
    spectrum_store(solve, schur.values);
    if (call->wants_vectors)
        solve_download(solve, schur.q, WHOLE, callers_array(solve, ARG_u, ARG_ldu));
    solve_download(solve, schur.t, WHOLE, CALLERS_A(solve));
    if (!is_sorted && solve_is_live(solve))
        lapack_store(call->lapack, ARG_found, 0, 0);
}
