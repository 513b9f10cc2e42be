/*
 * Pins the program's own memory, for operands that recur, so that they need no staging. A pin that
 * outlives its memory would move the wrong bytes, so each is checked with the monitor before it is
 * used. Hold the GPU lock, and use this inside a context guard.
 */
#pragma once

#include "shim/pipeline/direct_tuner.h"
#include "shim/runtime/worker.h"

struct pin_request {
    struct view view;
    bool crosses_link;
    bool may_register; /* because a pin would help this call */
};

struct pinned_operands {
    bool is_pinned[OPERAND_COUNT];   /* by us or by the program */
    struct pin *pins[OPERAND_COUNT]; /* ours, or NULL */
};

/* Gets the operands' pins, and first registers any operand that has now recurred often enough. */
struct pinned_operands pin_cache_get(const struct worker *worker,
                                     const struct pin_request requests[OPERAND_COUNT]);

/* Call this once the transfers have ended. It needs no lock. */
void pin_cache_put(const struct pinned_operands *pinned);

/* Returns whether the program has given any of the bytes to CUDA, which could write them unseen. */
bool program_has_pinned_any(const struct worker *worker, struct span bytes);

/* Drops the pins whose memory has gone, and all of them if the program uses CUDA itself. */
void pin_cache_reap(const struct channel *channel);

/*
 * These drop the pins that overlap the pages, or all of them. They wait briefly for concurrent
 * calls, and return false if one still keeps a pin registered. No later call uses that pin.
 */
bool pin_cache_drop(const struct channel *channel, struct span pages);
bool pin_cache_drop_all(const struct channel *channel);

/* Returns the tuner that decides whether small pinned inputs are better staged. */
struct direct_tuner *pin_cache_tuner(const struct channel *channel);

/* Any thread may call this. */
int64_t pin_cache_bytes(void);
