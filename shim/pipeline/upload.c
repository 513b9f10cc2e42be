#include "shim/pipeline/upload.h"

/* The takers take turns, so that all their links carry a part. */
static void relay_chunk(struct feed *feed, size_t number) {
    struct chunk *chunk = lane_chunk(&feed->lane, number);
    struct run *run = &feed->takers[number % feed->taker_count];
    size_t bytes = copy_bytes(&chunk->job.copy), slot = number % feed->lane.slots;
    chunk->relay_slot =
        run->arena + (size_t)run->plan->device_bytes + slot * (size_t)feed->relay_slot_bytes;
    chunk->relay_ticket = run->gpu->queues[QUEUE_RELAY].submitted;
    struct gpu_copy copy =
        lane_link_copy(&feed->lane, chunk, chunk->relay_slot, (struct place){0, 0});
    copy.pitch = copy.column_bytes;
    if (run_is_alive(run) && gpu_copy(run->gpu, QUEUE_RELAY, &copy)) {
        chunk->relay = run->gpu;
        run->traffic.up += (int64_t)bytes;
    }
}

/* The host still holds the chunk, should its relay fail. */
static bool send_next_chunk(const struct feed *feed, struct run *run) {
    size_t number = run->gpu->queues[feed->queue].submitted;
    if (number == feed->lane.in_second_stage)
        return false;
    const struct chunk *chunk = lane_chunk(&feed->lane, number);
    const struct step *step = run_ready_step(run, feed->queue, chunk->step);
    const struct gpu *relay = chunk->relay && !chunk->relay->error.happened ? chunk->relay : NULL;
    if (!step || (relay && relay->queues[QUEUE_RELAY].finished <= chunk->relay_ticket))
        return false;

    struct gpu_copy copy = lane_link_copy(&feed->lane, chunk, run->arena, step->transfer.place);
    int64_t bytes = (int64_t)copy_bytes(&chunk->job.copy);
    if (feed->queue == QUEUE_UPLOAD && chunk->ends_step)
        run->upload_ends[run->uploads_sent++ % GPU_QUEUE_DEPTH] = number;
    if (!relay) {
        run->traffic.up += bytes;
        return gpu_copy(run->gpu, feed->queue, &copy);
    }
    run->traffic.between_peers += relay == run->gpu ? 0 : bytes;
    return gpu_copy_from_peer(run->gpu, feed->queue, &copy, relay, chunk->relay_slot);
}

static void note_arrivals(const struct feed *feed, struct run *run) {
    const struct gpu_queue *queue = &run->gpu->queues[feed->queue];
    size_t number = queue->finished;
    if (feed->relay_slot_bytes && !gpu_poll(run->gpu, QUEUE_RELAY))
        return;
    gpu_poll(run->gpu, feed->queue);
    for (; number < queue->finished; number++)
        run->steps_done[feed->queue] += lane_chunk(&feed->lane, number)->ends_step;
}

bool feed_advance(struct feed *feed) {
    struct lane *lane = &feed->lane;
    for (; lane->in_second_stage < lane->started &&
           copy_job_done(&lane_chunk(lane, lane->in_second_stage)->job);
         lane->in_second_stage++)
        if (feed->relay_slot_bytes)
            relay_chunk(feed, lane->in_second_stage);

    bool moved = false;
    size_t all_have = SIZE_MAX;
    for (struct run *run = feed->takers; run < feed->takers + feed->taker_count; run++) {
        while (run_is_alive(run) && send_next_chunk(feed, run))
            moved = true;
        if (run_is_alive(run))
            note_arrivals(feed, run);
        if (run_is_alive(run) && run->gpu->queues[feed->queue].finished < all_have)
            all_have = run->gpu->queues[feed->queue].finished;
    }
    if (all_have == SIZE_MAX)
        return moved;
    lane->retired = all_have;
    for (struct chunk *chunk; (chunk = lane_start_chunk(lane)); moved = true) {
        int64_t bytes = (int64_t)copy_bytes(&chunk->job.copy);
        feed->takers->traffic.read += bytes;
        feed->takers->traffic.direct += chunk->is_direct ? bytes : 0;
        chunk->job.copy.survey = feed->takers->surveys_uploads ? &feed->takers->survey : NULL;
        lane_stage_chunk(chunk);
    }
    return moved;
}
