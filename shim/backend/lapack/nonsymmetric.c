/* The recipe for the eigenvalues and eigenvectors of a general matrix. */
#include "shim/backend/lapack/invariants.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/lapack/spectrum.h"
#include "shim/backend/lapack/tridiagonal.h"
#include "shim/backend/lapack/verify.h"

enum { COLUMNS_PER_PIECE = 64 };

/* A complex vector of a real matrix takes two columns. */
struct vector {
    enum element type;
    void *column, *imaginary; /* the second is NULL if there is only one */
};

static inline double complex element_at(struct vector v, int64_t i) {
    return v.imaginary ? complex_of(real_at(v.type, v.column, i), real_at(v.type, v.imaginary, i))
                       : complex_at(v.type, v.column, i);
}

static inline void element_store(struct vector v, int64_t i, double complex value) {
    complex_store(v.type, v.column, i, value);
    if (v.imaginary)
        real_store(v.type, v.imaginary, i, cimag(value));
}

/*
 * Gives the vector a 2-norm of 1, and makes its largest element real. A vector whose squares are
 * out of range becomes NaN, which the check then meets.
 */
static void normalise(struct vector v, int64_t count) {
    long double squares = 0;
    double largest = 0;
    int64_t place = 0;
    for (int64_t i = 0; i < count; i++) {
        double square = complex_square(element_at(v, i));
        squares += square;
        if (square > largest) {
            largest = square;
            place = i;
        }
    }
    bool is_complex = v.imaginary || element_is_complex(v.type);
    double complex factor =
        (is_complex ? conj(complex_phase(element_at(v, place))) : 1) / square_root((double)squares);
    if (!(squares > 0x1p-900 && squares < 0x1p900))
        factor = __builtin_nan("");
    for (int64_t i = 0; i < count; i++)
        element_store(v, i, factor * element_at(v, i));
    element_store(v, place, creal(element_at(v, place)));
}

struct normalising {
    struct job job;
    const struct call *call;
    const double complex *values;
    struct matrix vectors;
    int64_t pieces;
};

static void normalise_piece(struct job *job, size_t piece) {
    const struct normalising *work = (struct normalising *)job;
    enum element type = work->call->type;
    int64_t n = work->call->n;
    for (int64_t j = 0, order; j < n; j += order) {
        order = spectrum_block_order(work->call, work->values[j]);
        if (j * work->pieces / n == (int64_t)piece)
            normalise((struct vector){type, matrix_at(work->vectors, type, 0, j),
                                      order == 2 ? matrix_at(work->vectors, type, 0, j + 1) : NULL},
                      n);
    }
}

/* Returns the block diagonal W for which op(A) V = V W. `trans` is N, or C for left vectors. */
static struct view upload_values(struct solve *solve, const double complex *values, char trans) {
    struct tridiagonal w = tridiagonal_new(solve);
    for (int64_t j = 0; j < solve->call->n && w.band; j++) {
        double complex value = trans == 'C' ? conj(values[j]) : values[j];
        tridiagonal_set(w, j, j, value);
        if (spectrum_block_order(solve->call, values[j]) == 2) {
            tridiagonal_set(w, j, j + 1, cimag(value));
            tridiagonal_set(w, j + 1, j, -cimag(value));
        }
    }
    return tridiagonal_upload(solve, w);
}

/* The host normalises the vectors in the caller's array, and then the GPU checks what is there. */
static void deliver_vectors(struct solve *solve, struct view a, char trans,
                            const double complex *values, struct view v, struct matrix to) {
    int64_t used = solve->used;
    solve_download(solve, v, WHOLE, to);
    if (solve_is_live(solve)) {
        struct normalising work = {{.do_piece = normalise_piece},
                                   solve->call,
                                   values,
                                   to,
                                   clamp64(v.cols / COLUMNS_PER_PIECE, 1, COPY_THREADS_MAX_PIECES)};
        copy_threads_begin(&work.job, (size_t)work.pieces);
        copy_threads_finish(&work.job);
    }
    solve_upload(solve, to, WHOLE, v);
    struct view residual = new_matrix(solve, v.rows, v.cols);
    tridiagonal_apply(solve, upload_values(solve, values, trans), 'R', v, residual);
    add_product(solve, -1, a, trans, v, residual);
    solve_verify(solve, is_small_residual(solve, residual, a));
    solve_release(solve, used);
}

/* The left vectors are the columns of inv(V)', also in a real matrix's layout. This destroys V. */
static struct view left_vectors(struct solve *solve, struct view v) {
    struct view left = new_identity(solve, v.rows),
                pivots = solve_allocate(solve, TYPE_I64, v.rows, 1);
    solve_checked(solve, (struct solver_kernel){KERNEL_getrf, .a = v, .list = pivots});
    solve_kernel(solve, (struct solver_kernel){KERNEL_getrs, .a = v, .list = pivots, .b = left,
                                               .trans = 'C'});
    return left;
}

/* A residual cannot show that an eigenvalue is missing, so the invariants are always checked. */
void recipe_geev(struct solve *solve) {
    const struct call *call = solve->call;
    struct view a = new_matrix(solve, call->n, call->n),
                v = new_matrix(solve, call->n, call->wants_vectors ? call->n : 0);
    int exponent = solve_upload_in_range(solve, CALLERS_A(solve), WHOLE, a);
    int64_t used = solve->used;
    const double complex *values = spectrum_compute(solve, new_copy(solve, a, 'N'), v);
    solve_release(solve, used);
    solve_verify(solve, are_general_eigenvalues(solve, a, exponent, values));
    spectrum_store(solve, values);

    bool wants_left = lapack_option(call->lapack, ARG_jobvl) == 'V';
    if (lapack_option(call->lapack, ARG_jobz) == 'V')
        deliver_vectors(solve, a, 'N', values, wants_left ? new_copy(solve, v, 'N') : v,
                        callers_array(solve, ARG_u, ARG_ldu));
    if (wants_left)
        deliver_vectors(solve, a, 'C', values, left_vectors(solve, v),
                        callers_array(solve, ARG_left, ARG_ldleft));
}
