/* Runs a LAPACK call on the fastest GPU, all or nothing. Only for the holder of the gate. */
#pragma once

#include "shim/backend/options.h"

/* On failure every input is as it was. It leaves `info` and the workspaces alone. */
void solver_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome);

/* Loads cuSOLVER on first use. Returns NULL, or why it cannot be used. */
const char *solver_load(void);
