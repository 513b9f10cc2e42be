#include "shim/pipeline/executor.h"

#include <string.h>

#include "core/util/clock.h"
#include "shim/model/simulate.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/staging/prefault.h"

enum { LONGEST_ORDINARY_LAUNCH_NS = 2000000 };

bool run_has_steps_left(const struct run *run) {
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        if (run->steps_done[queue] < run->plan->queues[queue].count)
            return run_is_alive(run);
    return false;
}

struct call kernel_in_arena(const struct kernel *kernel, cuda_pointer arena) {
    struct call call = kernel->call;
    for (enum operand role = 0; role < OPERAND_COUNT; role++)
        call.matrices[role] =
            gpu_matrix(arena + (size_t)kernel->places[role].offset, kernel->places[role].ld);
    return call;
}

/*
 * A step may join its queue once the GPU has been given all that it waits for, so that it starts
 * without a round trip through this thread.
 */
static const struct step *queueable_step(const struct run *run, enum queue queue, size_t index) {
    size_t given[QUEUE_COUNT];
    memcpy(given, run->steps_done, sizeof given);
    for (enum queue kernels = 0; (int)kernels < COMPUTE_QUEUE_COUNT; kernels++)
        given[kernels] = run->gpu->queues[kernels].submitted;
    given[QUEUE_UPLOAD] = run->uploads_sent;
    return plan_ready_step(run->plan, queue, index, given);
}

static bool queue_waits_of(struct run *run, enum queue queue, const struct step *step) {
    for (enum queue other = 0; other <= QUEUE_UPLOAD; other++) {
        size_t last = step->after[other] - 1;
        if (step->after[other] > run->steps_done[other] &&
            !gpu_queue_after(run->gpu, queue, other,
                             other == QUEUE_UPLOAD ? run->upload_ends[last % GPU_QUEUE_DEPTH]
                                                   : last))
            return false;
    }
    return true;
}

static void launch(struct run *run, enum queue queue, const struct kernel *kernel) {
    struct call call = kernel_in_arena(kernel, run->arena);
    if (run->kept.form == KEPT_DENSE)
        call.matrices[run->kept.operand] = run->resident;
    run->kernels.amount += forecast_kernel_work(&call);
    int64_t started = clock_ns();
    if (run->sparse)
        gpu_sparse_launch(run->gpu, run->sparse, &call);
    else
        gpu_launch(run->gpu, queue, &call);
    int64_t elapsed = clock_ns() - started;
    gate_close_first_at_exit_after(run->sparse ? ENGINE_CUSPARSE : ENGINE_TILES, &call);

    run->stalled_ns += elapsed > LONGEST_ORDINARY_LAUNCH_NS ? elapsed : 0;
}

bool run_advance_kernels(struct run *run, enum queue which) {
    const struct gpu_queue *queue = &run->gpu->queues[which];
    if (!run_is_alive(run) || !gpu_poll(run->gpu, which))
        return false;
    run->steps_done[which] = queue->finished;

    /* One launch at a time: each takes long enough for the link to run dry. */
    const struct step *step = queueable_step(run, which, queue->submitted);
    if (!step || queue->submitted - queue->finished == GPU_QUEUE_DEPTH ||
        !queue_waits_of(run, which, step))
        return false;
    launch(run, which, &step->kernel);
    return true;
}

/* From here on the chunk cannot fail, so it counts as written. */
static void commit_chunk(struct run *run, struct chunk *chunk) {
    if (run->unfinished) {
        struct span *cols = &run->unfinished[chunk->step].cols;
        int64_t count = (int64_t)chunk->job.copy.columns;
        *cols = span_slice(*cols, lane_runs_backwards(&run->down) ? 0 : count, cols->count - count);
    }
    chunk->job.copy.survey = run->surveys_downloads ? &run->survey : NULL;
    run->steps_done[QUEUE_DOWNLOAD] += chunk->ends_step;
    lane_stage_chunk(chunk);
}

static bool has_pages(const struct copy *copy) {
    return prefault_is_past(copy->matrix,
                            copy->matrix + (copy->columns - 1) * copy->pitch + copy->column_bytes);
}

static bool start_download(struct run *run) {
    struct lane *lane = &run->down;
    const struct step *step = queueable_step(run, QUEUE_DOWNLOAD, lane->next_step);
    const struct chunk *chunk = step ? lane_start_chunk(lane) : NULL;
    if (!chunk || !queue_waits_of(run, QUEUE_DOWNLOAD, step))
        return false;
    struct gpu_copy copy = lane_link_copy(lane, chunk, run->arena, step->transfer.place);
    int64_t bytes = (int64_t)copy_bytes(&chunk->job.copy);
    run->traffic.down += bytes;
    run->traffic.direct += chunk->is_direct ? bytes : 0;
    return gpu_copy(run->gpu, QUEUE_DOWNLOAD, &copy);
}

bool run_advance_downloads(struct run *run) {
    struct lane *lane = &run->down;
    size_t before = lane->started + lane->in_second_stage;
    if (!run_is_alive(run) || !gpu_poll(run->gpu, QUEUE_DOWNLOAD))
        return false;
    while (lane->in_second_stage < run->gpu->queues[QUEUE_DOWNLOAD].finished &&
           has_pages(&lane_chunk(lane, lane->in_second_stage)->job.copy))
        commit_chunk(run, lane_chunk(lane, lane->in_second_stage++));
    while (lane->retired < lane->in_second_stage &&
           copy_job_done(&lane_chunk(lane, lane->retired)->job))
        lane->retired++;
    while (start_download(run))
        continue;
    return lane->started + lane->in_second_stage > before;
}
