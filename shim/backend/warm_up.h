/* Starts CUDA on a thread of its own, while the CPU goes on serving calls. */
#pragma once

#include "core/stats/reason.h"
#include "shim/runtime/gpu_settings.h"

/* Readies a GPU for calls like this one, unless that is under way. Returns why the call stays. */
enum reason warm_up_start(const struct call *call, struct gpu_settings settings);

/* The start-up time spent so since this was last asked. */
int64_t warm_up_take_ns(void);
