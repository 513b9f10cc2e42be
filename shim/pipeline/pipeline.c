#include "shim/pipeline/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "core/os/spin.h"
#include "core/util/clock.h"
#include "shim/pipeline/timeline_probe.h"
#include "shim/pipeline/upload.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/staging/prefault.h"
#include "shim/staging/sleepers.h"

enum {
    MAX_SLOTS_PER_QUEUE = 8,
    /* One thread fills a slot more slowly than the link empties it. */
    CONCURRENT_SLOTS_PER_QUEUE = 2,
    SPIN_NS = 2000000, /* after so long a wait, a sleep's delay is small beside it */
    SLEEP_NS = 20000,
    WAIT_NS_PER_COPY_THREAD = 10000,
    /*
     * Uploads up to this size are staged with streaming stores, since the link is slow to read from
     * a core's cache. In a longer one, staging gets far enough ahead of the link.
     */
    MAX_STREAMED_BYTES = 48 << 20,
};

_Static_assert((int)SHARED_SLOTS <= (int)GPU_QUEUE_DEPTH, "each slot needs an event");
_Static_assert(SHARED_SLOTS + 2 * MAX_GPUS <= STAGING_SLOT_COUNT, "each queue needs a slot");

struct pipeline {
    struct executor *executors;
    size_t count;
    struct upload own[MAX_GPUS], shared;
    struct chunk_pool pool;
    struct timeline_probe probe;
};

static size_t slots_per_queue(bool is_concurrent, size_t executors) {
    if (is_concurrent)
        return CONCURRENT_SLOTS_PER_QUEUE;
    return (size_t)min64(MAX_SLOTS_PER_QUEUE,
                         (STAGING_SLOT_COUNT - SHARED_SLOTS) / max64(2 * (int64_t)executors, 1));
}

/* Longer copies use the link better, but the ring is too small to give them to several GPUs. */
static size_t slot_width(bool is_concurrent, size_t executors) {
    return executors == 1 && !is_concurrent ? 2 : 1;
}

size_t pipeline_slots(const struct channel *channel, size_t executors) {
    return 2 * executors * slots_per_queue(channel->is_concurrent, executors) *
               slot_width(channel->is_concurrent, executors) +
           (executors > 1 ? SHARED_SLOTS : 0);
}

/* An exponent scan reads the slot again, and so wants it in the cache. */
static bool should_stream_into_slots(const struct executor *executor) {
    return !executor->scans_uploads && executor->plan->bytes_up <= MAX_STREAMED_BYTES;
}

static struct chunks chunks_for(struct pipeline *pipeline, const struct executor *executor,
                                enum queue queue, size_t index) {
    size_t slots = slots_per_queue(pipeline->pool.is_concurrent, pipeline->count);
    return (struct chunks){.pool = &pipeline->pool,
                           .operands = &executor->operands,
                           .steps = &executor->plan->queues[queue],
                           .first_slot = index * slots,
                           .slots = queue == QUEUE_SHARED ? SHARED_SLOTS : slots,
                           .slot_width = slot_width(pipeline->pool.is_concurrent, pipeline->count),
                           .into_matrix = queue == QUEUE_DOWNLOAD,
                           .streams_into_slots =
                               queue != QUEUE_DOWNLOAD && should_stream_into_slots(executor),
                           .stages_all = queue != QUEUE_DOWNLOAD && executor->stages_uploads};
}

static void assign_slots(struct pipeline *pipeline, int64_t relay_slot_bytes) {
    for (size_t i = 0; i < pipeline->count; i++) {
        struct executor *executor = &pipeline->executors[i];
        pipeline->own[i] = (struct upload){chunks_for(pipeline, executor, QUEUE_UPLOAD, 2 * i),
                                           QUEUE_UPLOAD, executor, 1, 0};
        executor->down = chunks_for(pipeline, executor, QUEUE_DOWNLOAD, 2 * i + 1);
    }
    struct chunks shared =
        chunks_for(pipeline, pipeline->executors, QUEUE_SHARED, 2 * pipeline->count);
    shared.fits_slot = relay_slot_bytes > 0;
    pipeline->shared = (struct upload){shared, QUEUE_SHARED, pipeline->executors, pipeline->count,
                                       relay_slot_bytes};
}

/*
 * Helping to copy may delay the next step. So the more staging threads there are, the longer this
 * thread waits before it helps them.
 */
static void idle(int64_t *idle_since) {
    int64_t now = clock_ns();
    if (!*idle_since)
        *idle_since = now;
    int64_t waited = now - *idle_since;
    if (waited >= copy_threads_count() * WAIT_NS_PER_COPY_THREAD && copy_threads_help())
        return;
    if (waited < SPIN_NS)
        spin_pause();
    else if (!prefault_help())
        nanosleep(&(struct timespec){0, SLEEP_NS}, NULL);
}

static bool advance(struct pipeline *pipeline) {
    bool moved = upload_advance(&pipeline->shared);
    for (size_t i = 0; i < pipeline->count; i++) {
        moved |= upload_advance(&pipeline->own[i]);
        timeline_probe_sample(&pipeline->probe, &pipeline->own[i], &pipeline->shared);
        moved |= executor_advance_kernels(&pipeline->executors[i], QUEUE_COMPUTE_0);
        moved |= executor_advance_kernels(&pipeline->executors[i], QUEUE_COMPUTE_1);
        moved |= executor_advance_downloads(&pipeline->executors[i]);
        timeline_probe_sample(&pipeline->probe, &pipeline->own[i], &pipeline->shared);
    }
    return moved;
}

static bool has_steps_left(const struct pipeline *pipeline) {
    bool left = false;
    for (size_t i = 0; i < pipeline->count; i++)
        left |= executor_has_steps_left(&pipeline->executors[i]);
    return left;
}

/* Charges the time since the last poll to whatever has not been seen to finish. */
static void account_interval(const struct pipeline *pipeline, struct utilisation *utilisation,
                             int64_t ns) {
    utilisation->elapsed_ns += ns;
    struct copy_job *latest = pipeline->pool.copies.latest;
    utilisation->host.busy_ns += latest && !copy_job_done(latest) ? ns : 0;
    for (size_t i = 0; i < pipeline->count; i++) {
        struct executor *executor = &pipeline->executors[i];
        const struct gpu *gpu = executor->gpu;
        enum queue shared = pipeline->shared.relay_slot_bytes ? QUEUE_RELAY : QUEUE_SHARED;
        bool is_computing = executor_is_computing(executor);
        executor->kernels.starts += is_computing && !executor->was_computing;
        executor->kernels.busy_ns += is_computing ? ns : 0;
        executor->was_computing = is_computing;
        utilisation->links[i].busy_ns +=
            gpu_is_busy(gpu, QUEUE_UPLOAD) || gpu_is_busy(gpu, shared) ? ns : 0;
        utilisation->links[i].busy_ns += executor_is_at_work(executor, QUEUE_DOWNLOAD) ? ns : 0;
    }
}

static void advance_to_the_end(struct pipeline *pipeline, struct utilisation *utilisation) {
    int64_t idle_since = 0, last_poll = clock_ns();
    while (has_steps_left(pipeline) && !gpu_lock_exit_is_overdue()) {
        if (advance(pipeline)) {
            gpu_lock_heartbeat();
            idle_since = 0;
        } else if (pipeline->pool.is_concurrent) {
            /* Every poll takes a lock in the driver, which the other channels need too. */
            nanosleep(&(struct timespec){0, SLEEP_NS}, NULL);
        } else {
            idle(&idle_since);
        }
        int64_t now = clock_ns();
        account_interval(pipeline, utilisation, now - last_poll);
        last_poll = now;
    }
}

static void prefault_output(const struct executor *executor) {
    const struct operands *operands = &executor->operands;
    const struct steps *downloads = &executor->plan->queues[QUEUE_DOWNLOAD];
    struct view c = operands->views[OPERAND_C];
    /* Wide gaps between columns are not ours to populate. */
    if (copy_threads_count() == 0 || operands->output_is_input || operands->is_pinned[OPERAND_C] ||
        c.ld > c.rows + c.rows / 8 || downloads->count == 0)
        return;

    bool backwards = downloads->list[0].transfer.region.rect.cols.start >
                     downloads->list[downloads->count - 1].transfer.region.rect.cols.start;
    if (prefault_begin(c.data, (size_t)view_addresses(c).count, backwards))
        sleepers_wake_some();
}

static void add_up(const struct executor *executor, size_t index, struct traffic *traffic,
                   struct utilisation *utilisation) {
    traffic->read += executor->traffic.read;
    traffic->up += executor->traffic.up;
    traffic->between_peers += executor->traffic.between_peers;
    traffic->down += executor->traffic.down;
    traffic->direct += executor->traffic.direct;
    utilisation->kernels[index] = executor->kernels;
    utilisation->links[index].amount = (double)(executor->traffic.up + executor->traffic.down);
    utilisation->stalled_ns += executor->stalled_ns;
}

/* The state is on the heap, because the program's thread may have a small stack. */
static struct pipeline *reset_pipeline(struct channel *channel, struct executor *executors,
                                       size_t count) {
    if (!channel->pipeline)
        channel->pipeline = malloc(sizeof *channel->pipeline);
    struct pipeline *pipeline = channel->pipeline;
    if (!pipeline)
        return NULL;
    memset(pipeline, 0, sizeof *pipeline);
    pipeline->executors = executors;
    pipeline->count = count;
    pipeline->pool.ring = &channel->ring;
    pipeline->pool.is_concurrent = channel->is_concurrent;
    pipeline->probe.timeline = channel->timeline;
    return pipeline;
}

void pipeline_execute(struct channel *channel, struct executor *executors, size_t count,
                      int64_t relay_slot_bytes, struct traffic *traffic,
                      struct utilisation *utilisation) {
    struct pipeline *pipeline = reset_pipeline(channel, executors, count);
    if (!pipeline) {
        for (size_t i = 0; i < count; i++)
            executors[i].gpu->error =
                (struct gpu_error){true, true, "too little host memory", false};
        return;
    }
    assert(pipeline_slots(channel, count) <= channel->ring.pinned_slots);
    /* A lone executor has no slots for the shared queue. */
    assert(count > 1 || executors->plan->queues[QUEUE_SHARED].count == 0);

    assign_slots(pipeline, relay_slot_bytes);
    if (!channel->is_concurrent)
        prefault_output(&executors[0]);
    advance_to_the_end(pipeline, utilisation);
    if (!channel->is_concurrent)
        prefault_end();
    chunks_wait_for_copies(&pipeline->pool);
    timeline_probe_finish(&pipeline->probe, pipeline->own, count);

    utilisation->host.amount = (double)pipeline->pool.copies.bytes;
    for (size_t i = 0; i < count; i++) {
        /* Every GPU is drained before any is recovered, since a peer may be reading its memory. */
        if (!executor_is_alive(&executors[i]) || executor_has_steps_left(&executors[i]))
            gpu_drain(executors[i].gpu);
        add_up(&executors[i], i, traffic, utilisation);
    }
}
