/* One GPU's part in a call, as it goes: its kernels and its downloads. */
#pragma once

#include "shim/cuda/sparse.h"
#include "shim/pipeline/chunks.h"
#include "shim/runtime/utilisation.h"

struct run {
    struct call call;
    const struct plan *plan;
    struct gpu *gpu;
    cuda_pointer arena;
    struct rect *unfinished; /* of each download, what is not yet in C. May be NULL. */

    struct kept kept;
    struct matrix resident;    /* if that is dense */
    struct gpu_sparse *sparse; /* or if it is sparse */

    bool is_pinned[OPERAND_COUNT];
    bool stages_uploads;  /* even of what is pinned */
    struct survey survey; /* a NaN or an infinity stops the run */
    bool surveys_uploads, surveys_downloads, was_computing;
    struct lane down;
    size_t steps_done[QUEUE_COUNT];
    size_t uploads_sent;                 /* steps */
    size_t upload_ends[GPU_QUEUE_DEPTH]; /* the last chunk of each of the latest */
    struct traffic traffic;
    struct reading kernels;
    int64_t stalled_ns;
};

static inline bool run_is_alive(const struct run *run) {
    return !run->gpu->error.happened && !run->survey.not_finite;
}

static inline bool run_has_written_all(const struct run *run) {
    return run->steps_done[QUEUE_DOWNLOAD] == run->plan->queues[QUEUE_DOWNLOAD].count;
}

static inline const struct step *run_ready_step(const struct run *run, enum queue queue,
                                                size_t index) {
    return plan_ready_step(run->plan, queue, index, run->steps_done);
}

/* Whether the queue holds a step that is not merely waiting there for another. */
static inline bool run_is_at_work(const struct run *run, enum queue queue) {
    return gpu_is_busy(run->gpu, queue) && run_ready_step(run, queue, run->steps_done[queue]);
}

static inline bool run_is_computing(const struct run *run) {
    return run_is_at_work(run, QUEUE_COMPUTE_0) || run_is_at_work(run, QUEUE_COMPUTE_1);
}

struct call kernel_in_arena(const struct kernel *kernel, cuda_pointer arena);

bool run_has_steps_left(const struct run *run);

/* Each starts whatever can start, without waiting, and returns whether anything did. */
bool run_advance_kernels(struct run *run, enum queue which);
bool run_advance_downloads(struct run *run);
