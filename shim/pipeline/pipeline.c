#include "shim/pipeline/pipeline.h"

#include "core/util/clock.h"
#include "shim/pipeline/timeline_probe.h"
#include "shim/pipeline/upload.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/staging/prefault.h"

enum {
    MOST_SLOTS_PER_LANE = 8,
    SPIN_NS = 2000000, /* after so long a wait, a nap's delay is small beside it */
    NAP_NS = 20000,
    PATIENCE_NS_PER_COPIER = 10000,
    /* The link is slow to read a slot from a core's cache. Only a longer upload gets far enough
       ahead of it. */
    MOST_BRIEF_BYTES = 48 << 20,
};

_Static_assert((int)SHARED_SLOTS <= (int)GPU_QUEUE_DEPTH, "each slot needs an event");
_Static_assert(SHARED_SLOTS + 2 * MOST_GPUS <= STAGING_SLOT_COUNT, "each lane needs a slot");

struct pipeline {
    struct run *runs;
    size_t count;
    struct feed own[MOST_GPUS], shared;
};

static size_t slots_per_lane(size_t runs) {
    return (size_t)min64(MOST_SLOTS_PER_LANE,
                         (STAGING_SLOT_COUNT - SHARED_SLOTS) / max64(2 * (int64_t)runs, 1));
}

/* Longer copies use the link better, but a team has no room for them. */
static size_t slot_width(size_t runs) {
    return runs == 1 ? 2 : 1;
}

size_t pipeline_slots(size_t runs) {
    return 2 * runs * slots_per_lane(runs) * slot_width(runs) + (runs > 1 ? SHARED_SLOTS : 0);
}

/* A survey reads the slot again, and so wants it in the cache. */
static bool is_brief(const struct run *run) {
    return !run->surveys_uploads && plan_bytes_up(run->plan, run->call.type) <= MOST_BRIEF_BYTES;
}

static struct lane lane_for(const struct pipeline *pipeline, const struct run *run,
                            enum queue queue, size_t index) {
    static const bool none[OPERAND_COUNT];
    size_t slots = slots_per_lane(pipeline->count);
    return (struct lane){
        .call = &run->call,
        .steps = &run->plan->queues[queue],
        .first_slot = index * slots,
        .slots = queue == QUEUE_SHARED ? SHARED_SLOTS : slots,
        .slot_width = slot_width(pipeline->count),
        .into_matrix = queue == QUEUE_DOWNLOAD,
        .streams_into_slots = queue != QUEUE_DOWNLOAD && is_brief(run),
        .is_pinned = queue != QUEUE_DOWNLOAD && run->stages_uploads ? none : run->is_pinned};
}

static void lay_lanes(struct pipeline *pipeline, int64_t relay_slot_bytes) {
    for (size_t i = 0; i < pipeline->count; i++) {
        struct run *run = &pipeline->runs[i];
        pipeline->own[i] =
            (struct feed){lane_for(pipeline, run, QUEUE_UPLOAD, 2 * i), QUEUE_UPLOAD, run, 1, 0};
        run->down = lane_for(pipeline, run, QUEUE_DOWNLOAD, 2 * i + 1);
    }
    struct lane shared = lane_for(pipeline, pipeline->runs, QUEUE_SHARED, 2 * pipeline->count);
    shared.is_relayed = relay_slot_bytes > 0;
    pipeline->shared =
        (struct feed){shared, QUEUE_SHARED, pipeline->runs, pipeline->count, relay_slot_bytes};
}

/* The more staging threads there are, the less our help is worth beside a late start of a step. */
static void idle(int64_t *idle_since) {
    int64_t now = clock_ns();
    if (!*idle_since)
        *idle_since = now;
    int64_t waited = now - *idle_since;
    if (waited >= copiers_count() * PATIENCE_NS_PER_COPIER && copiers_help())
        return;
    if (waited < SPIN_NS)
        spin_pause();
    else if (!prefault_help())
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
}

static bool advance(struct pipeline *pipeline) {
    bool moved = feed_advance(&pipeline->shared);
    for (size_t i = 0; i < pipeline->count; i++) {
        moved |= feed_advance(&pipeline->own[i]);
        observer_look(&pipeline->own[i], &pipeline->shared);
        moved |= run_advance_kernels(&pipeline->runs[i], QUEUE_COMPUTE_0);
        moved |= run_advance_kernels(&pipeline->runs[i], QUEUE_COMPUTE_1);
        moved |= run_advance_downloads(&pipeline->runs[i]);
        observer_look(&pipeline->own[i], &pipeline->shared);
    }
    return moved;
}

static bool has_steps_left(const struct pipeline *pipeline) {
    bool left = false;
    for (size_t i = 0; i < pipeline->count; i++)
        left |= run_has_steps_left(&pipeline->runs[i]);
    return left;
}

/* Charges the time since the last look to whatever has not been seen to finish. */
static void meter_interval(const struct pipeline *pipeline, struct meter *meter, int64_t ns) {
    meter->elapsed_ns += ns;
    meter->host.busy_ns += copiers_are_busy() ? ns : 0;
    for (size_t i = 0; i < pipeline->count; i++) {
        struct run *run = &pipeline->runs[i];
        const struct gpu *gpu = run->gpu;
        enum queue shared = pipeline->shared.relay_slot_bytes ? QUEUE_RELAY : QUEUE_SHARED;
        bool is_computing = run_is_computing(run);
        run->kernels.starts += is_computing && !run->was_computing;
        run->kernels.busy_ns += is_computing ? ns : 0;
        run->was_computing = is_computing;
        meter->links[i].busy_ns +=
            gpu_is_busy(gpu, QUEUE_UPLOAD) || gpu_is_busy(gpu, shared) ? ns : 0;
        meter->links[i].busy_ns += run_is_at_work(run, QUEUE_DOWNLOAD) ? ns : 0;
    }
}

static void advance_to_the_end(struct pipeline *pipeline, struct meter *meter) {
    int64_t idle_since = 0, last_look = clock_ns();
    while (has_steps_left(pipeline) && !gate_is_overdue()) {
        if (advance(pipeline)) {
            gate_report_progress();
            idle_since = 0;
        } else {
            idle(&idle_since);
        }
        int64_t now = clock_ns();
        meter_interval(pipeline, meter, now - last_look);
        last_look = now;
    }
}

static void prefault_output(const struct run *run) {
    const struct call *call = &run->call;
    const struct steps *downloads = &run->plan->queues[QUEUE_DOWNLOAD];
    struct matrix c = call->matrices[OPERAND_C];
    /* Wide gaps between columns are not ours to populate. */
    if (copiers_count() == 0 || call_reads_output(call) || run->is_pinned[OPERAND_C] ||
        c.ld > call->m + call->m / 8 || downloads->count == 0)
        return;
    char *end = matrix_at(c, call->type, call->m, call->n - 1);
    bool backwards = downloads->list[0].transfer.region.rect.cols.start >
                     downloads->list[downloads->count - 1].transfer.region.rect.cols.start;
    if (prefault_begin(c.data, (size_t)(end - (char *)c.data), backwards))
        copiers_wake();
}

static void add_up(const struct run *run, size_t index, struct traffic *traffic,
                   struct meter *meter) {
    traffic->read += run->traffic.read;
    traffic->up += run->traffic.up;
    traffic->between_peers += run->traffic.between_peers;
    traffic->down += run->traffic.down;
    traffic->direct += run->traffic.direct;
    meter->kernels[index] = run->kernels;
    meter->links[index].amount = (double)(run->traffic.up + run->traffic.down);
    meter->stalled_ns += run->stalled_ns;
}

void pipeline_execute(struct run *runs, size_t count, int64_t relay_slot_bytes,
                      struct traffic *traffic, struct meter *meter) {
    struct pipeline pipeline = {.runs = runs, .count = count};
    int64_t copied_before = copiers_bytes();
    lay_lanes(&pipeline, relay_slot_bytes);
    prefault_output(&runs[0]);
    advance_to_the_end(&pipeline, meter);
    prefault_end();
    lanes_settle();
    observer_look_last(pipeline.own, count);

    meter->host.amount = (double)(copiers_bytes() - copied_before);
    for (size_t i = 0; i < count; i++) {
        /* All before any is given up, since one may still be reading another's memory. */
        if (!run_is_alive(&runs[i]) || run_has_steps_left(&runs[i]))
            gpu_drain(runs[i].gpu);
        add_up(&runs[i], i, traffic, meter);
    }
}
