/* Hands a call that was routed to the GPUs to the back ends. */
#pragma once

#include "core/os/caller_state.h"
#include "shim/dispatch/request.h"

/*
 * Records the outcome in the request. Returns false if the CPU must still do the whole call.
 * `caller` is the saved state, which is restored while any function of the program's runs.
 */
bool gpu_route_run(struct request *request, struct caller_state *caller);
