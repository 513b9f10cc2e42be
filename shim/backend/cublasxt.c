#include "shim/backend/cublasxt.h"

#include <stdlib.h>

#include "core/util/warn.h"
#include "shim/cache/pin_cache.h"
#include "shim/cuda/kernels.h"
#include "shim/cuda/xt.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/helper.h"
#include "shim/staging/host_temp.h"

enum { SMALLEST_TILE = 1024, LARGEST_TILE = 4096, LONGEST_PITCH = INT32_MAX };

static int failures;

/* On a helper: its threads then take no signals, and the caller's current device stays as it is. */
static void run_job(void *argument) {
    struct xt_job *job = argument;
    struct gpu_visit visit;
    if (!gpu_visit_begin(&visit)) {
        job->error = (struct gpu_error){true, false, "the NVIDIA driver is failing"};
        return;
    }
    xt_run(job);
    gate_close_first_at_exit_after(ENGINE_CUBLASXT, job->call);
    gpu_visit_end(&visit);
}

/* It has no math modes, so it can neither leave the default one nor defend it. */
static bool can_serve(const struct call *call, const struct engine_options *options) {
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (call->matrices[operand].ld > LONGEST_PITCH / (int64_t)element_size(call->type))
            return false;
    return options->engine == ENGINE_CUBLASXT && failures < MOST_FAILURES &&
           kernel_exists_in_xt(call) && options->precision == PRECISION_NATIVE &&
           !gpu_default_math_is_altered();
}

static bool work_has_gpu(const struct work *work, int index) {
    for (size_t i = 0; i < work->gpus.count; i++)
        if (work->gpus.indices[i] == index)
            return true;
    return false;
}

static struct work work_for(const struct team *team) {
    struct work work = {.engine = ENGINE_CUBLASXT};
    for (size_t i = 0; i < team->division.count; i++)
        if (!work_has_gpu(&work, team->devices[i]->gpu.index))
            work_add_gpu(&work, team->devices[i]->gpu.index, 0);
    for (size_t i = 0; i < work.gpus.count; i++)
        work.shares[i] = MILLION / (int)work.gpus.count;
    return work;
}

static void recover(const struct xt_job *job) {
    if (job->copy_of_c.data)
        stand_in_write_to_output(job->call, job->copy_of_c);
    if (failures++ == 0)
        warn_user("cuBLASXt: %s; its work is done elsewhere", job->error.text);
}

bool cublasxt_run(const struct call *call, const struct engine_options *options,
                  const struct team *team, struct outcome *outcome) {
    if (!can_serve(call, options))
        return false;
    pins_drop_all(); /* it would use them unchecked */
    int64_t tile = options->tile
                       ? options->tile
                       : clamp64(max64(call->m, call->n) / 2, SMALLEST_TILE, LARGEST_TILE);
    struct work work = work_for(team);
    struct xt_job job = {.call = call, .gpus = work.gpus, .tile = (int)tile};
    /* It does not say how far it got, so a failure needs all of C's input. */
    if (call_reads_output(call)) {
        job.copy_of_c = stand_in_new(call, true);
        if (!job.copy_of_c.data)
            return false;
    }
    struct helper helper = helper_start(run_job, &job);
    bool finished = helper_finish(&helper, gate_report_progress) && !job.error.happened;
    if (job.error.happened)
        recover(&job);
    if (finished)
        *outcome = (struct outcome){.progress = FINISHED_BY_GPU, .work = work};
    free(job.copy_of_c.data);
    return finished;
}
