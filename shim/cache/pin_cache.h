/*
 * Registrations of the program's memory, for operands that recur. One outlives its memory and then
 * moves the wrong bytes, so each is checked with the watch before use. Only for the holder of the
 * gate, on a visit.
 */
#pragma once

#include "shim/pipeline/direct_tuner.h"
#include "shim/runtime/worker.h"

/*
 * `is_pinned` comes in saying which operands will cross the link, and leaves saying which of those
 * can do so without staging. Those that `may_add` allows, and have earned it, are registered first.
 */
void pins_prepare(const struct worker *worker, const struct call *call,
                  const bool may_add[OPERAND_COUNT], bool is_pinned[OPERAND_COUNT]);

/* Whether CUDA could write any of the bytes on the program's behalf. */
bool pins_belong_to_program(const struct worker *worker, struct span bytes);

/* Drops those whose memory has gone, and all if the program uses CUDA. */
void pin_cache_reap(const struct channel *channel);
void pins_drop(const struct channel *channel, struct span pages); /* all that meet them */
void pins_drop_all(const struct channel *channel);

/* The timings that say whether small pinned inputs are better staged. */
struct direct_tuner *pins_tuner(const struct channel *channel);

/* For any thread. */
int64_t pins_bytes(void);
