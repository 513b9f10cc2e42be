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
    struct team team;
    if (!team_gather(&team, call, options, &outcome->failure))
        return;
    if (options->only_if_resident) {
        outcome->failure = REASON_NOT_RESIDENT;
        return;
    }
    if (options->seconds_to_beat > 0 && team.division.seconds > options->seconds_to_beat) {
        outcome->failure = REASON_CPU_FASTER;
        return;
    }
    attempt->for_cpu = cpu_share_choose(call, options->cpu_share, &team);
    if (!attempt->for_cpu && !cublasxt_run(call, options, &team, outcome))
        tiles_run(call, options, &team, outcome);
}

static void run_blas(struct attempt *attempt) {
    const struct engine_options *options = &attempt->options;
    if (options->sparsity.found && options->engine == ENGINE_TILES &&
        sparse_run(&attempt->call, options, attempt->outcome))
        return;
    if (options->habit.id && resident_run(&attempt->call, options, attempt->outcome))
        return;
    run_plain(attempt);
}

static void attempt_inside_gate(struct attempt *attempt) {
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
    if (gate_is_overdue()) {
        attempt->outcome->failure = REASON_EXITING;
        return;
    }

    struct gpu_visit visit;
    if (visible && gpu_visit_begin(&visit)) {
        if (visit.context)
            clients_note();
        nvtx_begin(&attempt->call);
        janitor_before_call();
        if (call_is_lapack(&attempt->call))
            solver_run(&attempt->call, options, attempt->outcome);
        else
            run_blas(attempt);
        janitor_after_call(options->idle_ns);
        nvtx_end();
        gpu_visit_end(&visit);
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
    if (!gate_enter(&outcome->failure))
        return;
    enum engine engine = start_up_engine(&attempt->call);
    start_up_set(engine, CUDA_STARTING);
    observer_attach(attempt->options.timeline);
    attempt_inside_gate(attempt);
    observer_attach(NULL);
    attempt->start_up_ns += start_up_take_ns();
    bool failed = outcome->progress != FINISHED_BY_GPU;
    bool opened_nothing = failed && (outcome->failure == REASON_PROGRAM_CUDA ||
                                     outcome->failure == REASON_CPU_FASTER);
    start_up_set(engine, opened_nothing ? CUDA_COLD : CUDA_READY);
    gate_leave();
    if (failed && outcome->failure == REASON_EXITING)
        gate_wait_out_exit();
}
