#include "shim/backend/lapack/indefinite_form.h"

#include "shim/backend/lapack/pivot_block.h"
#include "shim/backend/lapack/transfer.h"
#include "shim/backend/lapack/verify.h"

enum { MAX_PIECES = 16, COLUMNS_PER_PIECE = 128, LANES = 4 };

/* The form is a sum with one term for each block of D. The terms' size bounds its rounding. */
struct sum {
    double complex value;
    double squares;
    bool is_complete;
};

struct form {
    struct job job;
    const struct call *call;
    struct matrix a;
    struct lapack pivots;
    double scale;
    int64_t pieces;
    int64_t parts;  /* real numbers in each element */
    double *probes; /* one for each piece to permute, with every value repeated for each part */
    struct sum sums[MAX_PIECES];
};

static double complex element_of(const struct form *form, int64_t row, int64_t col) {
    return complex_at(form->call->type, form->a.data, row + col * form->a.ld);
}

/* Returns the column's element of L' x. The even lanes hold real parts, and the odd imaginary. */
static double complex project(const struct form *form, const double *x, struct span rows,
                              int64_t col) {
    enum element type = form->call->type;
    const void *column = matrix_at(form->a, type, rows.start, col);
    const double *weights = x + rows.start * form->parts;
    double lanes[LANES] = {x[col * form->parts]};
    int64_t count = rows.count * form->parts, whole = count - count % LANES;
    for (int64_t i = 0; i < whole; i += LANES)
#pragma GCC unroll LANES
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += real_at(type, column, i + lane) * weights[i + lane];
    double even = lanes[0] + lanes[2], odd = lanes[1] + lanes[3];
    for (int64_t i = whole; i < count; i++)
        *(i % 2 ? &odd : &even) += real_at(type, column, i) * weights[i];
    return form->parts == 2 ? complex_of(even, odd) : even + odd;
}

static double complex term_of(const struct form *form, const double *x, struct pivot_block block) {
    const struct call *call = form->call;
    int64_t first = block.first, last = block.last;
    struct span rows = call->uplo == 'L' ? span_between(last + 1, call->n) : (struct span){0, last};
    double complex one = project(form, x, rows, first),
                   term = form->scale * element_of(form, first, first) * one * mirror_of(call, one);
    if (first == last)
        return term;
    double complex other = project(form, x, rows, last),
                   cross =
                       form->scale * element_of(form, last, first) * other * mirror_of(call, one);
    return term + cross + mirror_of(call, cross) +
           form->scale * element_of(form, last, last) * other * mirror_of(call, other);
}

static void swap(const struct form *form, double *x, int64_t one, int64_t other) {
    for (int64_t part = 0; part < form->parts; part++) {
        double kept = x[one * form->parts + part];
        x[one * form->parts + part] = x[other * form->parts + part];
        x[other * form->parts + part] = kept;
    }
}

/* Every piece follows all the interchanges, and adds up the terms of some of the blocks. */
static void add_piece(struct job *job, size_t piece) {
    struct form *form = (struct form *)job;
    int64_t n = form->call->n, ordinal = 0;
    double *x = form->probes + (int64_t)piece * n * form->parts;
    for (int64_t i = 0; i < n * form->parts; i++)
        x[i] = probe_at(i / form->parts);
    struct sum sum = {.is_complete = true};
    struct pivot_block block;
    for (int64_t count = 0; count < n; count += pivot_block_order(block)) {
        if (!pivot_block_read(form->call, &form->pivots, count, &block))
            return;
        swap(form, x, block.last, block.row);
        if (ordinal++ % form->pieces != (int64_t)piece)
            continue;
        double complex term = term_of(form, x, block);
        sum.value += term;
        sum.squares += complex_square(term);
    }
    form->sums[piece] = sum;
}

bool indefinite_form_matches(struct solve *solve, int32_t *pivots, const void *product,
                             double scale, double tolerance) {
    const struct call *call = solve->call;
    struct form form = {{.do_piece = add_piece},
                        call,
                        CALLERS_A(solve),
                        {.at[ARG_pivots] = pivots},
                        scale,
                        .pieces = clamp64(call->n / COLUMNS_PER_PIECE, 1, MAX_PIECES),
                        .parts = 1 + element_is_complex(call->type)};
    form.probes =
        solve_scratch(solve, (size_t)(form.pieces * call->n * form.parts) * sizeof(double));
    if (!form.probes)
        return false;
    copy_threads_begin(&form.job, (size_t)form.pieces);
    copy_threads_finish(&form.job);

    struct sum error = {.is_complete = true};
    for (int64_t i = 0; i < call->n; i++) {
        double complex value = scale * complex_at(call->type, product, i);
        error.value -= probe_at(i) * value;
        error.squares += complex_square(value);
    }
    for (int64_t i = 0; i < form.pieces; i++) {
        error.value += form.sums[i].value;
        error.squares += form.sums[i].squares;
        error.is_complete &= form.sums[i].is_complete;
    }
    return error.is_complete &&
           complex_square(error.value) / error.squares <= tolerance * tolerance;
}
