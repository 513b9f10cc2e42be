/* The GPUs that work on one call, and their plans. Only for the holder of the gate. */
#pragma once

#include "shim/cache/matrix_cache.h"
#include "shim/plan/division.h"

/* The first `division.count` devices take part. The others stand by. */
struct device_group {
    struct device *devices[MAX_GPUS];
    struct machine machine;
    struct division division;
    bool use_all, may_pin;
    struct cached_input cached;      /* a sparse one has a team of one */
    const struct resident *resident; /* a dense one has a part on each member */

    struct plan plans[MAX_GPUS];
    int64_t relay_slot_bytes; /* after each plan's buffers in the arena; 0 if nothing is relayed */
};

/* Chooses the GPUs, without opening any. False, with `failure` set, if none is usable. */
bool group_gather(struct device_group *group, const struct call *call,
                  const struct engine_options *options, enum reason *failure);

/* Opens the members. Any that fails has its error set. */
bool group_open(struct device_group *group, const struct call *call,
                const struct engine_options *options);

/* What a member may hold of the cap, beside its compressed operands. */
int64_t group_allowance(const struct device_group *group, size_t member,
                        const struct engine_options *options);

/* Sees to the members that have an error, and leaves them out. Returns how many devices remain. */
size_t group_recover(struct device_group *group, enum reason *failure);

/*
 * Opens, plans and reserves memory. A device that cannot leaves, and unless an input is kept, the
 * call is divided anew.
 */
bool group_prepare(struct device_group *group, const struct call *call,
                   const struct engine_options *options, enum reason *failure);

/* Plans without opening anything, as if memory were ample but for a cap in bytes. */
bool group_draft(struct device_group *group, const struct call *call,
                 const struct engine_options *options);

/* The machine, as far as it takes part. */
struct machine group_machine(const struct device_group *group);

void group_free_plans(struct device_group *group);
