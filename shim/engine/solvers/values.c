#include "shim/engine/solvers/values.h"

#include <stdlib.h>

#include "core/scan.h"
#include "shim/engine/solvers/transfer.h"

struct block values_block(struct solve *solve, int64_t count) {
    return solve_block(solve, element_real_part(solve->call->type), count, 1);
}

static int in_direction(const void *left, const void *right, void *direction) {
    double a = *(const double *)left, b = *(const double *)right;
    return *(const int *)direction * ((a > b) - (a < b));
}

/*
 * cuSOLVER leaves a cluster's values out of order. Their vectors can stay where they are, as long
 * as no value moves by more than LAPACK's bound on its error.
 */
struct values values_fetch(struct solve *solve, struct block block, int direction) {
    struct values none = {NULL, block.rows};
    const void *given = solve_fetch(solve, block);
    double *list = solve_scratch(solve, (size_t)block.rows * sizeof *list);
    if (!list || !solve_require(solve,
                                elements_are_finite(block.type, given,
                                                    (size_t)block.rows * element_size(block.type)),
                                REASON_NOT_FINITE))
        return none;
    for (int64_t i = 0; i < block.rows; i++)
        list[i] = real_at(block.type, given, i);
    qsort_r(list, (size_t)block.rows, sizeof *list, in_direction, &direction);

    double norm = 0, moved = 0;
    for (int64_t i = 0; i < block.rows; i++) {
        norm = larger(norm, __builtin_fabs(list[i]));
        moved = larger(moved, __builtin_fabs(list[i] - real_at(block.type, given, i)));
    }
    double bound = 4 * (double)block.rows * element_roundoff(block.type) * norm;
    return solve_require(solve, moved <= bound, REASON_BREAKDOWN)
               ? (struct values){list, block.rows}
               : none;
}

void values_give(const struct solve *solve, struct values values, struct span wanted) {
    for (int64_t i = 0; i < wanted.count && solve_is_live(solve); i++)
        real_store(solve->call->type, solve->call->lapack->at[ARG_values], i,
                   values.list[wanted.start + i]);
}
