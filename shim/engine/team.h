/* The GPUs that work on one call, and their plans. Only for the holder of the gate. */
#pragma once

#include "shim/engine/devices.h"
#include "shim/plan/division.h"

/* The first `division.count` devices take part. The others stand by. */
struct team {
    struct device *devices[MOST_GPUS];
    struct machine machine;
    struct division division;
    bool use_all;
    const struct sparsity *sparsity; /* set for the sparse route, which has a team of one */

    struct plan plans[MOST_GPUS];
    int64_t relay_slot_bytes; /* after each plan's buffers in the arena; 0 if nothing is relayed */
};

/* Chooses the GPUs, without opening any. False, with `failure` set, if none is usable. */
bool team_gather(struct team *team, const struct call *call, const struct engine_options *options,
                 size_t visible, enum reason *failure);

/* Opens, plans and reserves memory. A device that cannot leaves, and the call is divided anew. */
bool team_prepare(struct team *team, const struct call *call, const struct engine_options *options,
                  enum reason *failure);

/* Plans without opening anything, as if memory were ample but for a cap in bytes. */
bool team_draft(struct team *team, const struct call *call, const struct engine_options *options);

/* The machine, as far as it takes part. */
struct machine team_machine(const struct team *team);

void team_free_plans(struct team *team);
