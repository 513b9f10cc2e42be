/* Finds device memory for an arena or a resident copy, and evicts cached entries to make way. */
#pragma once

#include "shim/runtime/worker.h"

/*
 * Grows the arena to `needed` bytes. `allowed` is the limit for the arena and the idle resident
 * copies together. If memory is short, this returns false with no error set, and lowers `allowed`
 * to the size that should be tried next.
 */
bool reserve_arena(struct worker *worker, int64_t needed, int64_t *allowed);

/* The same for a call that cannot do with less. `allowance` includes the call's own resident copy.
 */
bool reserve_whole_arena(struct worker *worker, int64_t needed, int64_t allowance);

/* Whether a part of a resident copy would fit, if the arena and the other copies made way. */
bool resident_part_could_fit(struct worker *worker, int64_t bytes, int64_t allowance);

/* Makes way for that part, without allocating it. */
bool evict_for_resident_part(struct worker *worker, int64_t bytes, int64_t allowance);
