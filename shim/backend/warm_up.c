#include "shim/backend/warm_up.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/call/sample_call.h"
#include "core/os/thread.h"
#include "shim/backend/attempt.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

enum { REHEARSAL_ORDER = 512 };

static _Atomic int64_t background_ns;

/* A product of zeros, or a solve with a unit diagonal. Returns its memory. */
static void *set_up_blas(struct call *call) {
    call->m = min64(call->m, REHEARSAL_ORDER);
    call->n = min64(call->n, REHEARSAL_ORDER);
    call->k = min64(call->k, REHEARSAL_ORDER);
    if (call_is_in_place(call))
        call->diag = 'U';
    size_t bytes = element_size(call->type) * REHEARSAL_ORDER * REHEARSAL_ORDER;
    char *zeros = calloc(2, bytes);
    for (enum operand operand = 0; operand < OPERAND_COUNT && zeros; operand++)
        call->matrices[operand] =
            (struct matrix){zeros + (operand == OPERAND_C ? bytes : 0), REHEARSAL_ORDER};
    return zeros;
}

static void *set_up_solver(struct call *call, struct specimen *specimen) {
    call->m = call->n = REHEARSAL_ORDER;
    call->k = min64(call->k, REHEARSAL_ORDER);
    specimen_describe(specimen, call);
    if (specimen_fill(specimen))
        *call = specimen->call;
    return specimen->arrays;
}

/* A small call has the libraries load what the routine needs. */
static void *rehearse(void *argument) {
    struct attempt *attempt = argument;
    struct call *call = &attempt->call;
    pthread_setname_np(pthread_self(), "blasx-start");
    struct specimen specimen;
    void *memory = call_is_lapack(call) ? set_up_solver(call, &specimen) : set_up_blas(call);
    struct outcome outcome = {0};
    attempt->outcome = &outcome;
    if (memory)
        attempt_on_gpus(attempt);
    background_ns += attempt->start_up_ns;
    start_up_set(start_up_engine(call),
                 outcome.failure == REASON_PROGRAM_CUDA ? CUDA_COLD : CUDA_READY);
    free(outcome.unfinished);
    free(memory);
    free(attempt);
    start_up_release();
    return NULL;
}

enum reason background_start(const struct call *call, struct engine_options options) {
    if (gate_is_forked())
        return REASON_FORKED;
    if (cuda_awaits_program())
        return REASON_PROGRAM_CUDA;
    if (!start_up_claim(start_up_engine(call)))
        return REASON_START_UP;
    options.cpu_share = 0;
    struct attempt *attempt = malloc(sizeof *attempt);
    if (attempt)
        *attempt = (struct attempt){.call = call_is_lapack(call) ? *call : call_as_level_3(call),
                                    .options = options};
    gate_close_first_at_exit();

    start_up_hold();
    if (!attempt || !thread_start(NULL, rehearse, attempt)) {
        free(attempt);
        start_up_set(start_up_engine(call), CUDA_COLD);
        start_up_release();
    }
    return REASON_START_UP;
}

int64_t background_take_ns(void) {
    return atomic_exchange(&background_ns, 0);
}
