#include "shim/backend/lapack/values.h"

#include <math.h>
#include <stdlib.h>

#include "core/util/scan.h"
#include "shim/backend/lapack/transfer.h"

struct view new_values(struct solve *solve, int64_t count) {
    return solve_allocate(solve, element_real_part(solve->call->type), count, 1);
}

static int in_direction(const void *left, const void *right, void *direction) {
    double a = *(const double *)left, b = *(const double *)right;
    return *(const int *)direction * ((a > b) - (a < b));
}

/* cuSOLVER leaves a cluster's values out of order. Their vectors can stay where they are. */
struct values values_fetch(struct solve *solve, struct view view, int direction) {
    const void *given = solve_fetch(solve, view);
    double *list = solve_scratch(solve, (size_t)view.rows * sizeof *list);
    for (int64_t i = 0; i < view.rows && list; i++)
        list[i] = real_at(view.type, given, i);
    if (list)
        qsort_r(list, (size_t)view.rows, sizeof *list, in_direction, &direction);
    return (struct values){list, view.rows};
}

double values_largest(struct values values) {
    return values.list ? larger(fabs(values.list[0]), fabs(values.list[values.count - 1])) : 1;
}

void values_store(struct solve *solve, struct values values, struct span wanted) {
    if (solve_is_live(solve))
        solve_require(
            solve,
            elements_are_finite(TYPE_D, values.list, (size_t)values.count * sizeof *values.list),
            REASON_NOT_FINITE);
    for (int64_t i = 0; i < wanted.count && solve_is_live(solve); i++)
        real_store(solve->call->type, solve->call->lapack->at[ARG_values], i,
                   values.list[wanted.start + i]);
}
