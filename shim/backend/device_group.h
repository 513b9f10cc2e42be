/* The GPUs that work on one call, and their plans. Only for the holder of the gate. */
#pragma once

#include "shim/cache/matrix_cache.h"
#include "shim/plan/division.h"

/* The first `division.count` devices take part. The others stand by. */
struct team {
    struct device *devices[MOST_GPUS];
    struct machine machine;
    struct division division;
    bool use_all, may_pin;
    struct kept kept;                /* a sparse one has a team of one */
    const struct resident *resident; /* a dense one has a part on each member */

    struct plan plans[MOST_GPUS];
    int64_t relay_slot_bytes; /* after each plan's buffers in the arena; 0 if nothing is relayed */
};

/* Chooses the GPUs, without opening any. False, with `failure` set, if none is usable. */
bool team_gather(struct team *team, const struct call *call, const struct engine_options *options,
                 enum reason *failure);

/* Opens the members. Any that fails has its error set. */
bool team_open(struct team *team, const struct call *call, const struct engine_options *options);

/* What a member may hold of the cap, beside its compressed operands. */
int64_t team_allowance(const struct team *team, size_t member,
                       const struct engine_options *options);

/* Sees to the members that have an error, and leaves them out. Returns how many devices remain. */
size_t team_recover(struct team *team, enum reason *failure);

/*
 * Opens, plans and reserves memory. A device that cannot leaves, and unless an input is kept, the
 * call is divided anew.
 */
bool team_prepare(struct team *team, const struct call *call, const struct engine_options *options,
                  enum reason *failure);

/* Plans without opening anything, as if memory were ample but for a cap in bytes. */
bool team_draft(struct team *team, const struct call *call, const struct engine_options *options);

/* The machine, as far as it takes part. */
struct machine team_machine(const struct team *team);

void team_free_plans(struct team *team);
