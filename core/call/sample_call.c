#include "core/call/sample_call.h"

#include <stdlib.h>
#include <string.h>

#include "core/call/workspace.h"

enum { SQUARES_PER_ARRAY = 8, SPARE_ROWS = 64 }; /* ample for any workspace */

static void set_scalars(int64_t scalars[ARG_COUNT], const struct call *sizes) {
    int64_t most = max64(max64(sizes->m, sizes->n), 1);
    const int64_t values[ARG_COUNT] = {
        [ARG_uplo] = 'L',   [ARG_trans] = 'N',
        [ARG_diag] = 'N',   [ARG_jobz] = sizes->op == OP_GESDD ? 'S' : 'V',
        [ARG_jobu] = 'S',   [ARG_jobvt] = 'S',
        [ARG_range] = 'A',  [ARG_itype] = 1,
        [ARG_m] = sizes->m, [ARG_n] = sizes->n,
        [ARG_k] = sizes->k, [ARG_nrhs] = sizes->k,
        [ARG_lda] = most,   [ARG_ldb] = most,
        [ARG_ldu] = most,   [ARG_ldvt] = most};
    memcpy(scalars, values, sizeof values);
}

void sample_call_describe(struct sample_call *sample_call, const struct call *sizes) {
    *sample_call =
        (struct sample_call){{.op = sizes->op, .type = sizes->type}, {.ilp64 = true}, {0}, NULL};
    set_scalars(sample_call->scalars, sizes);
    for (enum argument name = 0; name < ARG_COUNT; name++)
        if (lapack_takes(sizes, name))
            sample_call->arguments.at[name] = &sample_call->scalars[name];
    lapack_describe(&sample_call->call, &sample_call->arguments);
    struct workspace workspace = workspace_documented(&sample_call->call);
    sample_call->scalars[ARG_lwork] = workspace.work;
    sample_call->scalars[ARG_lrwork] = workspace.rwork;
    sample_call->scalars[ARG_liwork] = workspace.iwork;
}

/* Symmetric, and so heavy on the diagonal that it also passes for any factorisation. */
static void fill_matrix(const struct call *call, struct matrix matrix, double slope) {
    for (int64_t j = 0; j < call->n && matrix.data; j++)
        for (int64_t i = 0; i < call->n; i++)
            real_store(
                call->type, matrix_at(matrix, call->type, i, j), 0,
                ((double)((i * j) % 7) / 7 + (i == j) * ((double)call->n + slope * (double)i)) /
                    (double)call->n);
}

bool sample_call_fill(struct sample_call *sample_call) {
    static const enum argument arrays[] = {ARG_pivots, ARG_support, ARG_iwork, ARG_a,
                                           ARG_b,      ARG_u,       ARG_vt,    ARG_tau,
                                           ARG_values, ARG_work,    ARG_rwork};
    struct call *call = &sample_call->call;
    void **at = sample_call->arguments.at;
    size_t bytes = (size_t)((call->n + SPARE_ROWS) * (call->n + SPARE_ROWS)) * SQUARES_PER_ARRAY *
                   element_size(call->type);
    sample_call->arrays = calloc(COUNT_OF(arrays), bytes);
    if (!sample_call->arrays)
        return false;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        at[arrays[i]] = at[arrays[i]] ? sample_call->arrays + i * bytes : NULL;
    lapack_describe(call, &sample_call->arguments);
    fill_matrix(call, call->matrices[OPERAND_A], 1);
    fill_matrix(call, call->matrices[OPERAND_C], 0);
    for (int64_t i = 0; i < call->n; i++) {
        if (at[ARG_pivots])
            lapack_store(call->lapack, ARG_pivots, i, call->n);
        if (at[ARG_tau])
            real_store(call->type, matrix_at((struct matrix){at[ARG_tau], 0}, call->type, i, 0), 0,
                       1);
    }
    return true;
}
