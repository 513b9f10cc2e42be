#include "core/call/sample_call.h"

#include <stdlib.h>

#include "core/call/workspace.h"

enum { SQUARES_PER_ARRAY = 8, SPARE_ROWS = 64 }; /* ample for any workspace */

static int64_t scalar_for(const struct call *sizes, enum argument name) {
    if (argument_kind(name) == KIND_OPTION)
        return *lapack_letters(sizes, name);
    switch (name) {
    case ARG_itype:
        return 1;
    case ARG_m:
        return sizes->m;
    case ARG_n:
        return sizes->n;
    case ARG_k:
    case ARG_nrhs:
        return sizes->k;
    default: /* the other sizes are leading dimensions */
        return argument_kind(name) == KIND_SIZE ? max64(max64(sizes->m, sizes->n), 1) : 0;
    }
}

void sample_call_describe(struct sample_call *sample, const struct call *sizes) {
    *sample =
        (struct sample_call){{.op = sizes->op, .type = sizes->type}, {.ilp64 = true}, {0}, NULL};
    enum argument order[MAX_LAPACK_ARGUMENTS];
    for (size_t i = lapack_order(sizes, order); i-- > 0;) {
        sample->scalars[order[i]] = scalar_for(sizes, order[i]);
        sample->arguments.at[order[i]] = &sample->scalars[order[i]];
    }
    lapack_describe(&sample->call, &sample->arguments);
    real_store(sizes->type, &sample->scalars[ARG_anorm], 0, 1);
    struct workspace workspace = workspace_documented(&sample->call);
    sample->scalars[ARG_lwork] = workspace.work;
    sample->scalars[ARG_lrwork] = workspace.rwork;
    sample->scalars[ARG_liwork] = workspace.iwork;
}

/* The matrix is symmetric and diagonally dominant, so it also serves as any routine's factors. */
static void fill_matrix(const struct call *call, struct matrix matrix, double slope) {
    for (int64_t j = 0; j < call->n && matrix.data; j++)
        for (int64_t i = 0; i < call->n; i++)
            real_store(
                call->type, matrix_at(matrix, call->type, i, j), 0,
                ((double)((i * j) % 7) / 7 + (i == j) * ((double)call->n + slope * (double)i)) /
                    (double)call->n);
}

bool sample_call_fill(struct sample_call *sample) {
    struct call *call = &sample->call;
    void **at = sample->arguments.at;
    size_t bytes = (size_t)((call->n + SPARE_ROWS) * (call->n + SPARE_ROWS)) * SQUARES_PER_ARRAY *
                   element_size(call->type);
    enum argument arrays[ARG_COUNT];
    size_t count = 0;
    for (enum argument name = 0; name < ARG_COUNT; name++)
        if (argument_kind(name) == KIND_ARRAY || argument_kind(name) == KIND_INTEGER_ARRAY)
            arrays[count++] = name;
    sample->arrays = calloc(count, bytes);
    if (!sample->arrays)
        return false;
    for (size_t i = 0; i < count; i++)
        at[arrays[i]] = at[arrays[i]] ? sample->arrays + i * bytes : NULL;
    lapack_describe(call, &sample->arguments);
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
