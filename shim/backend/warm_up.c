#include "shim/backend/warm_up.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/call/sample_call.h"
#include "core/os/thread.h"
#include "shim/backend/attempt.h"
#include "shim/runtime/availability.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"
#include "shim/runtime/start_permit.h"

enum { WARM_UP_ORDER = 512 };

static _Atomic int64_t background_ns;

/* Shrinks the call to a small one on zeros. Returns its memory, for the caller to free. */
static void *set_up_blas(struct call *call) {
    call->m = min64(call->m, WARM_UP_ORDER);
    call->n = min64(call->n, WARM_UP_ORDER);
    call->k = min64(call->k, WARM_UP_ORDER);
    if (call_is_in_place(call))
        call->diag = 'U';
    size_t bytes = element_size(call->type) * WARM_UP_ORDER * WARM_UP_ORDER;
    char *zeros = calloc(2, bytes);
    for (enum operand operand = 0; operand < OPERAND_COUNT && zeros; operand++)
        call->matrices[operand] =
            (struct matrix){zeros + (operand == OPERAND_C ? bytes : 0), WARM_UP_ORDER};
    return zeros;
}

static void *set_up_solver(struct call *call, struct sample_call *sample_call) {
    call->m = call->n = WARM_UP_ORDER;
    call->k = min64(call->k, WARM_UP_ORDER);
    sample_call_describe(sample_call, call);
    if (sample_call_fill(sample_call))
        *call = sample_call->call;
    return sample_call->arrays;
}

/* Running a small call makes the CUDA libraries load the kernels that the routine needs. */
static void *warm_up(void *argument) {
    struct attempt *attempt = argument;
    struct call *call = &attempt->call;
    pthread_setname_np(pthread_self(), "blasx-start");
    gpu_lock_waive_grace();
    struct sample_call sample_call;
    void *memory = call_is_lapack(call) ? set_up_solver(call, &sample_call) : set_up_blas(call);
    if (memory)
        attempt_run(attempt);
    background_ns += attempt->stats.start_up_ns;
    /* The attempt sets this too, but not if it never got the GPU lock. */
    init_set_readiness(init_engine_for(call), CUDA_READY);
    free(attempt->unfinished);
    free(memory);
    free(attempt);
    start_permit_return();
    init_release();
    return NULL;
}

static bool start_thread(const struct call *call, struct gpu_settings settings) {
    if (!init_claim(init_engine_for(call)))
        return false;
    settings.cpu_share = 0;
    struct attempt *attempt = malloc(sizeof *attempt);
    if (attempt)
        *attempt = (struct attempt){.call = call_as_level_3(call), .settings = settings};
    gpu_lock_register_exit_handler();

    init_hold();
    if (attempt && thread_start(NULL, warm_up, attempt))
        return true;
    free(attempt);
    init_set_readiness(init_engine_for(call), CUDA_COLD);
    init_release();
    return false;
}

enum reason warm_up_start(const struct call *call, struct gpu_settings settings) {
    enum reason refusal = gpus_unavailable(&settings);
    if (refusal)
        return refusal;
    if ((cuda_is_started() || start_permit_try_take()) && !start_thread(call, settings))
        start_permit_return();
    return REASON_START_UP;
}

int64_t warm_up_take_ns(void) {
    return atomic_exchange(&background_ns, 0);
}
