/* The sparse route, on the fastest GPU. Only for the holder of the gate. */
#pragma once

#include "shim/engine/team.h"

/* False, with C untouched, if the dense route should have the call. Gather the team anew then. */
bool sparse_run(const struct call *call, const struct engine_options *options, struct team *team,
                struct outcome *outcome);

/* Loads cuSPARSE on first use. Returns NULL, or what is missing. */
const char *sparse_load(void);
