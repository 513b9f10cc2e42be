/* Hands a call that was routed to the GPUs to the back ends. */
#pragma once

#include "shim/dispatch/request.h"

/* Records the outcome in the request. Returns false if the CPU must still do the whole call. */
bool gpu_route_run(struct request *request);
