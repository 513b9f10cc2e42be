/*
 * The reaper frees pins, resident copies and buffers that are stale or have long been idle. It runs
 * around each call, and on a thread of its own between calls.
 */
#pragma once

#include "shim/runtime/channel.h"

/* Frees what is stale. Call it inside a context guard, while holding no pin. */
void reaper_reap(struct channel *channel);

/*
 * Call this after each call, inside a context guard. Everything is freed once no call has used a
 * GPU for `idle_ns`. Large allocations are freed sooner. If `idle_ns` is 0, only stale entries are
 * freed.
 */
void reaper_schedule(struct channel *channel, int64_t idle_ns);

/* Starts the thread, unless it is running. Returns false if it cannot. */
bool reaper_start(const struct channel *channel);
