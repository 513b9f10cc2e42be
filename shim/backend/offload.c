#include "shim/backend/offload.h"

#include <stdlib.h>

#include "core/call/vectors.h"
#include "core/stats/cache_stats.h"
#include "core/util/clock.h"
#include "shim/backend/attempt.h"
#include "shim/backend/cpu_share.h"
#include "shim/backend/warm_up.h"
#include "shim/cpu/run.h"
#include "shim/runtime/helper.h"

static struct call part_of(const struct call *call, int64_t start, int64_t end) {
    return piece_of_call(call, plan_gemm_rect(call, span_between(start, end)),
                         (struct span){0, call->k})
        .call;
}

/* The CPU's part stays on this thread, which has the library's thread pool and limits. */
static void share_with_cpu(struct attempt *attempt, const struct cpu_library *library) {
    int64_t extent = plan_extent(&attempt->call), cut = extent - attempt->for_cpu;
    struct call cpu_part = part_of(&attempt->call, cut, extent);
    attempt->call = part_of(&attempt->call, 0, cut);
    attempt->options.cpu_share = 0;
    attempt->options.seconds_to_beat = 0;
    attempt->options.sparsity.found = false;
    attempt->options.reuse.id = 0;

    struct helper helper = helper_start(attempt_on_gpus, attempt);
    int64_t started = policy_clock_ns();
    cpu_run(library, &cpu_part);
    cpu_share_learn(&cpu_part, policy_clock_ns() - started);
    if (!helper_finish(&helper, NULL))
        attempt_on_gpus(attempt);

    struct outcome *outcome = attempt->outcome;
    if (outcome->progress == C_UNTOUCHED) {
        cpu_run(library, &attempt->call);
        outcome->progress = FINISHED_BY_CPU;
    }
    outcome->stats.cpu_share = (int)scale_up(MILLION, extent - cut, extent);
    for (size_t i = 0; i < outcome->stats.gpus.count; i++)
        outcome->stats.shares[i] = (int)scale_up(outcome->stats.shares[i], cut, extent);
}

static bool run_on_matrices(const struct call *call, const struct cpu_library *library,
                            const struct engine_options *options, struct outcome *outcome) {
    struct attempt attempt = {.call = *call, .options = *options, .outcome = outcome};
    attempt_on_gpus(&attempt);
    if (attempt.for_cpu)
        share_with_cpu(&attempt, library);
    if (outcome->progress == C_PARTLY_WRITTEN) {
        cpu_finish(library, &attempt.call, outcome->unfinished, outcome->unfinished_count);
        outcome->progress = FINISHED_BY_CPU;
    }
    free(outcome->unfinished);
    outcome->unfinished = NULL;
    if (outcome->resident)
        cache_stats_count(outcome->resident == RESIDENT_FOUND ? RESIDENT_HIT : RESIDENT_MISS);
    else if (options->reuse.id)
        reuse_reset(options->reuse.id);
    outcome->stats.start_up_ns = attempt.start_up_ns;
    outcome->stats.background_ns = warm_up_take_ns();
    return !attempt.lists_absent_gpu;
}

bool engine_run(const struct call *call, const struct cpu_library *library,
                const struct engine_options *options, struct outcome *outcome) {
    if (call_family(call) != FAMILY_VECTOR)
        return run_on_matrices(call, library, options, outcome);
    struct call packed;
    if (!vectors_pack(call, &packed)) {
        outcome->failure = REASON_NO_MEMORY;
        return true;
    }
    bool gpus_exist = run_on_matrices(&packed, library, options, outcome);
    vectors_unpack(call, &packed, outcome->progress != C_UNTOUCHED);
    return gpus_exist;
}
