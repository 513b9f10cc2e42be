/* Starts CUDA on a thread of its own, while the CPU goes on serving calls. */
#pragma once

#include "core/stats/reason.h"
#include "shim/runtime/gpu_settings.h"

/*
 * Starts to ready a GPU for calls like this one, unless that is under way, or other processes of
 * the session are starting theirs. Returns the reason why this call stays on the CPU. Any thread
 * may call it.
 */
enum reason warm_up_start(const struct call *call, struct gpu_settings settings);

/* Returns the time spent on background start-up since this was last called. */
int64_t warm_up_take_ns(void);
