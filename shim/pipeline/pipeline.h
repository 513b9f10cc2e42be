/*
 * Carries out plans. One thread makes every CUDA call: it polls the queues and submits each
 * step once the GPU has what it waits for. A staged result reaches C only after the GPU has vouched
 * for it, and the staging threads need know nothing of CUDA.
 */
#pragma once

#include "shim/pipeline/executor.h"
#include "shim/runtime/channel.h"

enum { SHARED_SLOTS = 16 };

/* The staging slots that so many runs use. */
size_t pipeline_slots(size_t executors);

/* A run that fails stops, with its GPU's error set. All stop if they hold up exit. */
void pipeline_execute(struct channel *channel, struct executor *executors, size_t count,
                      int64_t relay_slot_bytes, struct traffic *traffic,
                      struct utilisation *utilisation);
