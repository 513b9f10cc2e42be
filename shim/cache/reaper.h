/* A thread that gives back, between calls, what is stale or has long been idle. */
#pragma once

#include <stdint.h>

/* For the holder of the gate, on a visit. `idle_ns` is 0 to keep buffers for ever. */
void reaper_before_call(void);
void reaper_after_call(int64_t idle_ns);
