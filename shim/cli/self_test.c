#include "shim/cli/self_test.h"

#include <stdlib.h>

#include "core/call/sample_call.h"
#include "shim/cli/trial.h"
#include "shim/dispatch/call_settings.h"

enum { ORDER = 96 };

static int compare_reals(const void *one, const void *other, void *type) {
    double a = real_at(*(enum element *)type, one, 0), b = real_at(*(enum element *)type, other, 0);
    return (a > b) - (a < b);
}

/* Vectors may differ in sign and eigenvalues in order, so only the sorted values are compared. */
static const void *result_of(const struct call *call, size_t *reals) {
    void *values = call->lapack ? call->lapack->at[ARG_values] : NULL;
    enum element type = call->type;
    if (values) {
        bool are_complex = element_is_complex(type) && (call->op == OP_geev || call->op == OP_gees);
        *reals = are_complex ? 2 * ORDER : ORDER;
        qsort_r(values, *reals, element_size(element_real_part(type)), compare_reals, &type);
        return values;
    }
    if (call->lapack && lapack_intent(call, ARG_rcond) == INTENT_OUT) {
        *reals = 1;
        return call->lapack->at[ARG_rcond];
    }
    enum operand operand = call->matrices[OPERAND_C].data ? OPERAND_C : OPERAND_A;
    *reals = trial_real_count(call, operand);
    return call->matrices[operand].data;
}

static const char *compare(const struct call *ours, const struct call *theirs) {
    enum reason failure;
    if (trial_on_gpus(ours, &failure) < 0)
        return reason_meaning(failure);
    trial_on_cpu(theirs);
    double tolerance = !element_is_single(ours->type)                       ? 1e-11
                       : gpu_settings_for(ours).precision == PRECISION_TF32 ? 0.1
                                                                            : 1e-3;
    size_t count;
    const void *found = result_of(ours, &count), *expected = result_of(theirs, &count);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        double error = real_at(ours->type, found, i) - real_at(ours->type, expected, i);
        if (!(error < tolerance && error > -tolerance))
            return "its result differs from the CPU's";
    }
    return NULL;
}

static const char *test_solver(const struct call *sizes) {
    struct sample_call ours, theirs;
    sample_call_describe(&ours, sizes);
    sample_call_describe(&theirs, sizes);
    const char *problem = sample_call_fill(&ours) && sample_call_fill(&theirs)
                              ? compare(&ours.call, &theirs.call)
                              : reason_meaning(REASON_NO_MEMORY);
    free(ours.arrays);
    free(theirs.arrays);
    return problem;
}

const char *self_test_routine(enum operation op, enum element type) {
    struct call sizes = {.op = op, .type = type, .m = ORDER, .n = ORDER, .k = ORDER};
    if (call_is_lapack(&sizes))
        return test_solver(&sizes);
    struct call ours = trial_new(op, type, ORDER), theirs = trial_new(op, type, ORDER);
    const char *problem = compare(&ours, &theirs);
    trial_free(&ours);
    trial_free(&theirs);
    return problem;
}
