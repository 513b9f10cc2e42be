/* Marks each offloaded call as an NVTX range, if a profiler is attached. Hold the GPU lock. */
#pragma once

#include "core/call/call.h"

void nvtx_begin(const struct call *call);
void nvtx_end(void);
