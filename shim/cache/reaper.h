/* A thread that gives back, between calls, whatever is stale or has long been idle. */
#pragma once

#include "shim/runtime/channel.h"

/* Call these inside a context guard. `idle_ns` is 0 to keep buffers for ever. */
void reaper_before_call(struct channel *channel);
void reaper_after_call(struct channel *channel, int64_t idle_ns);
