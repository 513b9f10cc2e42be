#include "shim/pipeline/chunks.h"

#include <sched.h>

_Static_assert(PLAN_LONGEST_EDGE * 2 * sizeof(double) <= STAGING_SLOT_BYTES,
               "a column must fit a slot");

enum {
    DIRECT_CHUNK_BYTES = 32 << 20, /* the link rests for some microseconds between two copies */
    RUN_BYTES_TO_BEAT_ONE_THREAD = 256,
    RUN_BYTES_AT_FULL_SPEED = 32 << 10,
};

/* One for each slot of each lane. */
static struct chunk chunks[STAGING_SLOT_COUNT];

struct chunk *lane_chunk(const struct lane *lane, size_t number) {
    return &chunks[lane->first_slot + number % lane->slots];
}

/* The link is slow on short runs, so the more threads could pack them, the longer they must be. */
static size_t shortest_direct_run(void) {
    int64_t threads = copiers_count() + 1;
    return (size_t)min64(RUN_BYTES_TO_BEAT_ONE_THREAD * threads * threads, RUN_BYTES_AT_FULL_SPEED);
}

/* The link cannot leave out a triangle. A failed download must not spoil an input. */
bool lane_could_go_direct(const struct call *call, struct region region, bool into_matrix) {
    if (into_matrix && call_reads_output(call))
        return false;
    struct copy copy = copy_of(call, region, NULL, into_matrix);
    bool is_packed = copy.columns == 1 || copy.pitch == copy.column_bytes;
    return !(copy.triangle.uplo && spans_meet(region.rect.rows, region.rect.cols)) &&
           (is_packed || (copy.column_bytes >= shortest_direct_run() && copy.pitch <= INT32_MAX));
}

struct chunk *lane_start_chunk(struct lane *lane) {
    if (lane->next_step == lane->steps->count || lane->started - lane->retired == lane->slots)
        return NULL;
    struct region region = lane->steps->list[lane->next_step].transfer.region;
    bool is_direct = lane->is_pinned[region.operand] &&
                     lane_could_go_direct(lane->call, region, lane->into_matrix);
    int64_t fit =
        (is_direct && !lane->is_relayed ? DIRECT_CHUNK_BYTES
                                        : STAGING_SLOT_BYTES * (int64_t)lane->slot_width) /
        (region.rect.rows.count * (int64_t)element_size(lane->call->type));
    int64_t left = region.rect.cols.count - lane->columns_started;
    /* Equal chunks, because a small last one would use the link poorly. */
    int64_t count = divide_up(left, divide_up(left, fit));

    struct chunk *chunk = lane_chunk(lane, lane->started++);
    chunk->step = lane->next_step;
    chunk->skipped_columns = lane_runs_backwards(lane) ? left - count : lane->columns_started;
    chunk->ends_step = count == left;
    chunk->relay = NULL;
    region.rect.cols = span_slice(region.rect.cols, chunk->skipped_columns, count);
    chunk->job.copy =
        copy_of(lane->call, region, staging_slot((size_t)(chunk - chunks) * lane->slot_width),
                lane->into_matrix);
    chunk->job.copy.streams_into_slot = lane->streams_into_slots;
    chunk->is_direct = is_direct;
    lane->columns_started = chunk->ends_step ? 0 : lane->columns_started + count;
    lane->next_step += chunk->ends_step;
    return chunk;
}

void lane_stage_chunk(struct chunk *chunk) {
    if (!chunk->is_direct)
        copiers_submit(&chunk->job);
}

struct gpu_copy lane_link_copy(const struct lane *lane, const struct chunk *chunk,
                               cuda_pointer arena, struct place place) {
    const struct copy *copy = &chunk->job.copy;
    size_t pitch = (size_t)place.ld * element_size(lane->call->type);
    cuda_pointer start = arena + (size_t)place.offset + (size_t)chunk->skipped_columns * pitch;
    return (struct gpu_copy){chunk->is_direct ? copy->matrix : copy->slot,
                             start,
                             pitch,
                             chunk->is_direct ? copy->pitch : copy->column_bytes,
                             copy->column_bytes,
                             copy->columns};
}

void lanes_settle(void) {
    for (size_t i = 0; i < STAGING_SLOT_COUNT; i++)
        while (!copy_job_done(&chunks[i].job))
            if (!copiers_help())
                sched_yield();
}
