/* Runs a call on a resident copy of one input, making that if need be. Only for the holder of the
 * gate. */
#pragma once

#include "shim/engine/team.h"

/* False, with C untouched, if the call needs another route. Gather the team anew then. */
bool resident_run(const struct call *call, const struct engine_options *options, struct team *team,
                  struct outcome *outcome);

/* Only finds or makes the copy, and puts its GPUs first in the team. On false, as above. */
bool resident_obtain(const struct call *call, const struct engine_options *options,
                     struct team *team, struct outcome *outcome);

/* Seals the options' habit, before anything is read for a copy. False if that cannot be trusted. */
bool resident_seal(struct gpu *gpu, const struct call *call, const struct engine_options *options);
