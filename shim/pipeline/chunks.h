/* Cuts a queue's transfers into chunks, and gives each a staging slot. */
#pragma once

#include "shim/plan/plan.h"
#include "shim/staging/copy_threads.h"
#include "shim/staging/ring.h"

/* The host's side of a plan's transfers. */
struct operands {
    struct view views[OPERAND_COUNT];
    bool is_pinned[OPERAND_COUNT];
    bool output_is_input;   /* so a download that fails must leave C as it was */
    bool columns_backwards; /* trmm must overwrite no column that it still needs */
};

/* For a level-3 call. None is marked as pinned. */
struct operands operands_of(const struct call *call);

/* Whole columns of one transfer. */
struct chunk {
    struct copy_job job;
    size_t step;
    int64_t skipped_columns; /* of that step, to its left */
    bool ends_step;
    bool is_direct;          /* the link takes it from, or to, the program's own memory */
    const struct gpu *relay; /* the GPU that fetches it for the team, if any */
    cuda_pointer relay_slot;
    size_t relay_position;
};

/* A chunk for each slot of the ring. It starts as zero, but for the ring. */
struct chunk_pool {
    const struct staging_ring *ring;
    struct chunk by_slot[STAGING_SLOT_COUNT];
    struct copy_counters copies;
};

/* Chunks pass in order through two stages: staging and then the link, or the reverse. */
struct chunks {
    struct chunk_pool *pool;
    const struct operands *operands;
    const struct steps *steps;
    size_t first_slot, slots;
    size_t slot_width; /* how many of the ring's slots make one of its own */
    bool into_matrix, streams_into_slots;
    bool fits_slot;  /* even a direct chunk must, because it is relayed through a slot on a GPU */
    bool stages_all; /* even what is pinned */
    size_t started, in_second_stage, retired; /* counts of chunks */
    size_t next_step;
    int64_t columns_started; /* of that step */
};

/* Whether the transfer would bypass staging, were its operand pinned. */
bool transfer_could_go_direct(const struct operands *operands, struct region region,
                              bool into_matrix);

struct chunk *chunk_at(const struct chunks *chunks, size_t number);

/* NULL if no step is left, or no slot is free. */
struct chunk *chunks_start_next(struct chunks *chunks);

/* Has the staging threads do their part, if they have one. */
void chunk_stage(const struct chunks *chunks, struct chunk *chunk);

/* Between the host and the chunk's columns of `place` in that arena. */
struct gpu_copy chunk_link_copy(const struct chunk *chunk, cuda_pointer arena, struct place place);

/* Waits until no staging thread is in the program's memory. */
void chunks_wait_for_copies(struct chunk_pool *pool);
