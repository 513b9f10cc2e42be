/* Names each offloaded call for a profiler, if one is attached. Only for the holder of the gate. */
#pragma once

#include "core/call/call.h"

void nvtx_begin(const struct call *call);
void nvtx_end(void);
