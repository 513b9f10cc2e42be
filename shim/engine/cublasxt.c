#include "shim/engine/cublasxt.h"

#include <stdlib.h>

#include "core/warn.h"
#include "shim/cuda/kernels.h"
#include "shim/cuda/xt.h"
#include "shim/engine/gate.h"
#include "shim/engine/helper.h"
#include "shim/memory/stand_in.h"

enum { SMALLEST_TILE = 1024, LARGEST_TILE = 4096 };

static struct xt xt;
static int failures;

struct xt_job {
    const struct call *call;
    struct gpu_list gpus;
    int tile;
    struct matrix copy_of_c;
    bool succeeded;
};

/* On a helper: its threads then take no signals, and the caller's current device stays as it is. */
static void run_job(void *argument) {
    struct xt_job *job = argument;
    struct gpu_visit visit;
    xt.error = (struct gpu_error){true, false, "the NVIDIA driver is failing"};
    if (!gpu_visit_begin(&visit))
        return;
    job->succeeded = xt_run(&xt, &job->gpus, job->tile, job->call, job->copy_of_c);
    gate_close_first_at_exit_after(ENGINE_CUBLASXT, job->call);
    gpu_visit_end(&visit);
}

/* In order, so that the handle is kept however the cards' speeds compare. */
static struct gpu_list distinct_cards(const struct team *team) {
    struct gpu_list gpus = {0};
    for (int last = -1;;) {
        int next = INT32_MAX;
        for (size_t i = 0; i < team->machine.count; i++)
            if (team->devices[i]->gpu.index > last && team->devices[i]->gpu.index < next)
                next = team->devices[i]->gpu.index;
        if (next == INT32_MAX)
            return gpus;
        gpus.indices[gpus.count++] = last = next;
    }
}

/* It has no math modes, so it can neither leave the default one nor defend it. */
static bool can_serve(const struct call *call, const struct engine_options *options) {
    return options->engine == ENGINE_CUBLASXT && failures < MOST_FAILURES &&
           kernel_exists_in_xt(call) && options->precision == PRECISION_NATIVE &&
           !gpu_default_math_is_altered();
}

static void recover(const struct xt_job *job, struct outcome *outcome) {
    static bool warned;
    if (job->copy_of_c.data)
        stand_in_write_to_output(job->call, job->copy_of_c);
    if (!warned)
        warn_user("cuBLASXt: %s; its work is done elsewhere", xt.error.text);
    warned = true;
    failures += !xt.error.out_of_memory;
    outcome->failure = xt.error.out_of_memory ? REASON_NO_MEMORY : REASON_GPU_FAILED;
}

bool cublasxt_run(const struct call *call, const struct engine_options *options,
                  const struct team *team, struct outcome *outcome) {
    if (!can_serve(call, options))
        return false;
    int64_t tile = options->tile
                       ? options->tile
                       : clamp64(max64(call->m, call->n) / 2, SMALLEST_TILE, LARGEST_TILE);
    struct xt_job job = {.call = call, .gpus = distinct_cards(team), .tile = (int)tile};
    /* It does not say how far it got, so a failure needs all of C's input. */
    if (call_reads_output(call)) {
        job.copy_of_c = stand_in_new(call, true);
        if (!job.copy_of_c.data) {
            outcome->failure = REASON_NO_MEMORY;
            return true;
        }
    }
    struct helper helper = helper_start(run_job, &job);
    bool ran = helper_finish(&helper);
    if (job.succeeded) {
        outcome->progress = FINISHED_BY_GPU;
        outcome->work = (struct work){.engine = ENGINE_CUBLASXT, .gpus = job.gpus};
        for (size_t i = 0; i < job.gpus.count; i++)
            outcome->work.shares[i] = MILLION / (int)job.gpus.count;
    } else if (ran) {
        recover(&job, outcome);
    }
    free(job.copy_of_c.data);
    return ran;
}
