#include "shim/backend/attempt.h"

#include "core/util/warn.h"
#include "shim/backend/cpu_share.h"
#include "shim/backend/cublasxt.h"
#include "shim/backend/lapack/solver.h"
#include "shim/backend/resident.h"
#include "shim/backend/sparse.h"
#include "shim/backend/tiles.h"
#include "shim/cache/reaper.h"
#include "shim/cuda/nvtx.h"
#include "shim/pipeline/timeline_probe.h"
#include "shim/runtime/foreign_cuda.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

static void run_plain(struct attempt *attempt) {
    const struct call *call = &attempt->call;
    const struct engine_options *options = &attempt->options;
    struct outcome *outcome = attempt->outcome;
    struct device_group group;
    if (!group_gather(&group, call, options, &outcome->failure))
        return;
    if (options->only_if_resident) {
        outcome->failure = REASON_NOT_RESIDENT;
        return;
    }
    if (options->seconds_to_beat > 0 && group.division.seconds > options->seconds_to_beat) {
        outcome->failure = REASON_CPU_FASTER;
        return;
    }
    attempt->for_cpu = cpu_share_choose(call, options->cpu_share, &group);
    if (!attempt->for_cpu && !cublasxt_run(call, options, &group, outcome))
        tiles_run(call, options, &group, outcome);
}

static void run_blas(struct attempt *attempt) {
    const struct engine_options *options = &attempt->options;
    if (options->sparsity.found && options->engine == ENGINE_TILES &&
        sparse_run(&attempt->call, options, attempt->outcome))
        return;
    if (options->reuse.id && resident_run(&attempt->call, options, attempt->outcome))
        return;
    run_plain(attempt);
}

static void attempt_with_lock(struct attempt *attempt) {
    static atomic_bool warned;
    const struct engine_options *options = &attempt->options;
    if (options->let_program_start_cuda && cuda_awaits_program()) {
        attempt->outcome->failure = REASON_PROGRAM_CUDA;
        return;
    }
    const char *problem;
    int visible = devices_count(&problem);
    attempt->lists_absent_gpu = devices_lack_one(options, visible);
    if (attempt->lists_absent_gpu)
        return;
    if (gpu_lock_exit_is_overdue()) {
        attempt->outcome->failure = REASON_EXITING;
        return;
    }

    struct context_guard guard;
    if (visible && context_guard_begin(&guard)) {
        if (guard.context)
            foreign_cuda_note();
        nvtx_begin(&attempt->call);
        reaper_before_call();
        if (call_is_lapack(&attempt->call))
            solver_run(&attempt->call, options, attempt->outcome);
        else
            run_blas(attempt);
        reaper_after_call(options->idle_ns);
        nvtx_end();
        context_guard_end(&guard);
        return;
    }
    attempt->outcome->failure = visible ? REASON_GPU_FAILED : REASON_NO_GPU;
    if (visible)
        warn_once(&warned, "the NVIDIA driver is failing; the CPU does the work");
    else if (options->gpu_demanded)
        warn_once(&warned, "mode = gpu, but %s; the CPU does the work", problem);
}

void attempt_on_gpus(void *argument) {
    struct attempt *attempt = argument;
    struct outcome *outcome = attempt->outcome;
    if (!gpu_lock_acquire(&outcome->failure))
        return;
    enum engine engine = init_engine_for(&attempt->call);
    init_set_readiness(engine, CUDA_STARTING);
    timeline_probe_attach(attempt->options.timeline);
    attempt_with_lock(attempt);
    timeline_probe_attach(NULL);
    attempt->start_up_ns += init_take_ns();
    bool failed = outcome->progress != FINISHED_BY_GPU;
    bool opened_nothing = failed && (outcome->failure == REASON_PROGRAM_CUDA ||
                                     outcome->failure == REASON_CPU_FASTER);
    init_set_readiness(engine, opened_nothing ? CUDA_COLD : CUDA_READY);
    gpu_lock_release();
    if (failed && outcome->failure == REASON_EXITING)
        gpu_lock_wait_for_exit();
}
