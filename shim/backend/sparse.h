/* The sparse route, on the fastest GPU. Only for the holder of the gate. */
#pragma once

#include "shim/backend/options.h"

/* False, with C untouched, if the dense route should try. True also if there is no GPU for it. */
bool sparse_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome);

/* Loads cuSPARSE on first use. Returns NULL, or what is missing. */
const char *sparse_load(void);
