/* Our own engine: a team's plans, through the pipeline. Only for the holder of the gate. */
#pragma once

#include "shim/engine/team.h"

/* The caller frees the outcome's `unfinished`. */
void tiles_run(const struct call *call, const struct engine_options *options, struct team *team,
               struct outcome *outcome);
