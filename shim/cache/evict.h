/*
 * Finds device memory for an arena or a resident copy, and decides what makes way for it.
 * `in_use` is the call's own copy, if any, which never does. Only for the holder of the gate.
 */
#pragma once

#include "shim/cache/matrix_cache.h"

/*
 * Grows the arena, within what is `allowed` beside `in_use`. If memory is short, `allowed` becomes
 * what to try next. Only another kind of error is left set.
 */
bool reserve_arena(struct worker *worker, const struct resident *in_use, int64_t needed,
                   int64_t *allowed);

/* The same, for a call that cannot do with less. Its `allowance` includes `in_use`. */
bool reserve_whole_arena(struct worker *worker, const struct resident *in_use, int64_t needed,
                         int64_t allowance);

/* Whether a part of a copy would fit if all else made way. */
bool resident_part_could_fit(struct worker *worker, int64_t bytes, int64_t allowance);

/* Makes way for that part, without allocating it. */
bool evict_for_resident_part(struct worker *worker, const struct resident *in_use, int64_t bytes,
                             int64_t allowance);
