#include "shim/backend/warm_up.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/call/sample_call.h"
#include "core/os/permit.h"
#include "core/os/stack.h"
#include "core/os/thread.h"
#include "core/util/clock.h"
#include "shim/backend/attempt.h"
#include "shim/runtime/availability.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

enum { WARM_UP_ORDER = 512 };

/*
 * The driver serves one starting process at a time, in short turns. If a pool of workers all
 * started together, none would be ready before the last. Three are enough to keep the driver busy.
 */
enum { MAX_STARTING_PROCESSES = 3, RETRY_NS = 10000000 };
#define MAX_DELAY_NS (10 * NS_PER_SECOND) /* in case those processes have been stopped */

struct warm_up {
    struct attempt attempt;
    struct descriptor permit;
};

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
    struct warm_up *job = argument;
    struct attempt *attempt = &job->attempt;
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
    descriptor_close(&job->permit);
    free(job);
    init_release();
    return NULL;
}

struct turn {
    struct descriptor *permit;
    bool is_ours;
};

static void take_permit(void *argument) {
    struct turn *turn = argument;
    turn->is_ours = permit_try_take("blasx-start", MAX_STARTING_PROCESSES, turn->permit);
}

/* A race between threads here costs only an extra try. */
static bool is_our_turn(struct descriptor *permit) {
    static _Atomic int64_t first_refusal_ns, next_try_ns;
    int64_t now = policy_clock_ns();
    if (cuda_is_started() || (first_refusal_ns && now - first_refusal_ns > MAX_DELAY_NS))
        return true;
    if (now < next_try_ns)
        return false;
    struct turn turn = {permit, false};
    on_temporary_stack(take_permit, &turn);
    if (turn.is_ours)
        return true;
    first_refusal_ns = first_refusal_ns ? first_refusal_ns : now;
    next_try_ns = now + RETRY_NS;
    return false;
}

/* If this succeeds, the thread returns the permit and ends the hold on start-up. */
static bool start_thread(const struct call *call, struct gpu_settings settings,
                         struct descriptor permit) {
    if (!init_claim(init_engine_for(call)))
        return false;
    settings.cpu_share = 0;
    struct warm_up *job = malloc(sizeof *job);
    if (job)
        *job = (struct warm_up){{.call = call_as_level_3(call), .settings = settings}, permit};
    gpu_lock_register_exit_handler();
    if (job && thread_start(NULL, warm_up, job))
        return true;
    free(job);
    init_set_readiness(init_engine_for(call), CUDA_COLD);
    return false;
}

enum reason warm_up_start(const struct call *call, struct gpu_settings settings) {
    enum reason refusal = gpus_unavailable(&settings);
    if (refusal)
        return refusal;
    struct descriptor permit = {0};
    init_hold(); /* first, so that no child inherits the permit */
    if (!is_our_turn(&permit) || !start_thread(call, settings, permit)) {
        descriptor_close(&permit);
        init_release();
    }
    return REASON_START_UP;
}

int64_t warm_up_take_ns(void) {
    return atomic_exchange(&background_ns, 0);
}
