#include "shim/model/predict.h"

#include "shim/model/lapack_time.h"
#include "shim/model/resident_time.h"
#include "shim/model/simulate.h"
#include "shim/plan/division.h"

/* With its factors resident, a LAPACK solve is one or two triangular solves. */
static double substitution_seconds(const struct call *call, const struct machine *machine) {
    struct call trsm = {
        .op = OP_TRSM, .type = call->type, .side = 'L', .m = call->n, .n = call->k, .k = call->n};
    return call_flops(call) / call_flops(&trsm) * resident_dense_seconds(&trsm, OPERAND_A, machine);
}

static double sparse_seconds(const struct call *call, const struct machine *machine,
                             struct method method) {
    return resident_csr_seconds(call, method.sparsity, machine,
                                method.rated_f32 / machine->profile->flops, method.tile) +
           (method.needs_conversion ? csr_conversion_seconds(call, method.sparsity, machine) : 0);
}

double predict_seconds(const struct call *call, const struct machine *machine,
                       struct method method) {
    if (call_is_lapack(call))
        return method.cached.form ? substitution_seconds(call, machine)
                                  : lapack_seconds(call, machine);
    struct call level_3 = call_as_level_3(call);
    if (method.cached.form == CACHED_DENSE)
        return resident_dense_seconds(&level_3, method.cached.operand, machine);
    if (method.cached.form == CACHED_CSR)
        return sparse_seconds(&level_3, machine, method);
    if (method.plans)
        return simulate_plans(method.plans, call->type, machine);
    return machine->profile->per_call.rough + division_choose(&level_3, machine, 0, false).seconds;
}

double predict_upload_seconds(int64_t bytes, const struct machine *machine) {
    return machine->profile->per_call.rough +
           (double)bytes / smaller(machine->cards[0].link, machine->host);
}
