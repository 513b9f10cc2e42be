#include "shim/engine/engine.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/warn.h"
#include "shim/cpu/run.h"
#include "shim/engine/cpu_share.h"
#include "shim/engine/cublasxt.h"
#include "shim/engine/gate.h"
#include "shim/engine/helper.h"
#include "shim/engine/tiles.h"

struct attempt {
    struct call call;
    struct engine_options options;
    struct outcome *outcome;
    bool lists_absent_gpu;
    int64_t for_cpu; /* of plan_extent. If the CPU should take any, nothing has been done yet. */
};

static void run_on_team(struct attempt *attempt, size_t visible) {
    const struct call *call = &attempt->call;
    const struct engine_options *options = &attempt->options;
    struct team team;
    if (!team_gather(&team, call, options, visible, &attempt->outcome->failure))
        return;
    attempt->for_cpu = cpu_share_choose(call, options->cpu_share, &team);
    if (!attempt->for_cpu && !cublasxt_run(call, options, &team, attempt->outcome))
        tiles_run(call, options, &team, attempt->outcome);
}

static void attempt_inside_gate(struct attempt *attempt) {
    static bool warned;
    const struct engine_options *options = &attempt->options;
    if (options->let_program_start_cuda && cuda_awaits_program()) {
        attempt->outcome->failure = REASON_PROGRAM_CUDA;
        return;
    }
    const char *problem;
    int visible = devices_count(&problem);
    for (size_t i = 0; i < options->gpu_count && visible; i++)
        attempt->lists_absent_gpu |= options->gpus[i] >= visible;
    if (attempt->lists_absent_gpu)
        return;
    if (gate_is_overdue()) {
        attempt->outcome->failure = REASON_EXITING;
        return;
    }

    struct gpu_visit visit;
    if (visible && gpu_visit_begin(&visit)) {
        run_on_team(attempt, (size_t)visible);
        gpu_visit_end(&visit);
        return;
    }
    attempt->outcome->failure = visible ? REASON_GPU_FAILED : REASON_NO_GPU;
    if (!warned && visible)
        warn_user("the NVIDIA driver is failing; the CPU does the work");
    else if (!warned && options->gpu_demanded)
        warn_user("mode = gpu, but %s; the CPU does the work", problem);
    warned |= visible || options->gpu_demanded;
}

static void attempt_on_gpus(void *argument) {
    struct attempt *attempt = argument;
    if (!gate_enter(&attempt->outcome->failure))
        return;
    attempt_inside_gate(attempt);
    gate_leave();
    if (attempt->outcome->progress != FINISHED_BY_GPU &&
        attempt->outcome->failure == REASON_EXITING)
        gate_wait_out_exit();
}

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

    struct helper helper = helper_start(attempt_on_gpus, attempt);
    int64_t started = clock_ns();
    cpu_run(library, &cpu_part);
    cpu_share_learn(&cpu_part, clock_ns() - started);
    if (!helper_finish(&helper, NULL))
        attempt_on_gpus(attempt);

    struct outcome *outcome = attempt->outcome;
    if (outcome->progress == C_UNTOUCHED) {
        cpu_run(library, &attempt->call);
        outcome->progress = FINISHED_BY_CPU;
    }
    outcome->work.cpu_share = (int)scale_up(MILLION, extent - cut, extent);
    for (size_t i = 0; i < outcome->work.gpus.count; i++)
        outcome->work.shares[i] = (int)scale_up(outcome->work.shares[i], cut, extent);
}

bool engine_run(const struct call *call, const struct cpu_library *library,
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
    return !attempt.lists_absent_gpu;
}
