/* Runs a call on the GPUs. Thread-safe: concurrent calls take turns. */
#pragma once

#include "shim/backend/options.h"
#include "shim/cpu/library.h"

/*
 * The call must be valid and have arithmetic to do, and `outcome` must be zeroed. C ends up either
 * finished or untouched. Returns false, with nothing done, only if the options list a GPU that does
 * not exist.
 */
bool engine_run(const struct call *call, const struct cpu_library *library,
                const struct engine_options *options, struct outcome *outcome);
