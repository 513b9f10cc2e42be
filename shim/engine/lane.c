#include "shim/engine/lane.h"

#include <sched.h>

_Static_assert(PLAN_LONGEST_EDGE * 2 * sizeof(double) <= STAGING_SLOT_BYTES,
               "a column must fit a slot");

/* One for each staging slot. */
static struct chunk chunks[STAGING_SLOT_COUNT];

struct chunk *lane_chunk(const struct lane *lane, size_t number) {
    return &chunks[lane->first_slot + number % lane->slots];
}

struct chunk *lane_start_chunk(struct lane *lane) {
    if (lane->next_step == lane->steps->count || lane->started - lane->retired == lane->slots)
        return NULL;
    struct region region = lane->steps->list[lane->next_step].transfer.region;
    int64_t fit =
        STAGING_SLOT_BYTES / (region.rect.rows.count * (int64_t)element_size(lane->call->type));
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
        copy_of(lane->call, region, staging_slot((size_t)(chunk - chunks)), lane->into_matrix);
    lane->columns_started = chunk->ends_step ? 0 : lane->columns_started + count;
    lane->next_step += chunk->ends_step;
    return chunk;
}

struct gpu_copy lane_link_copy(const struct lane *lane, const struct chunk *chunk,
                               cuda_pointer arena, struct place place) {
    const struct copy *copy = &chunk->job.copy;
    size_t pitch = (size_t)place.ld * element_size(lane->call->type);
    cuda_pointer start = arena + (size_t)place.offset + (size_t)chunk->skipped_columns * pitch;
    return (struct gpu_copy){copy->slot, start, pitch, copy->column_bytes, copy->columns};
}

void lanes_settle(void) {
    for (size_t i = 0; i < STAGING_SLOT_COUNT; i++)
        while (!copy_job_done(&chunks[i].job))
            if (!copiers_help())
                sched_yield();
}
