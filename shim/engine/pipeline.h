/*
 * Carries out plans. The calling thread makes every CUDA call: it polls the queues and starts each
 * step once all that it waits for has finished. So a result reaches C only after the GPU has
 * vouched for it, and the staging threads need know nothing of CUDA.
 */
#pragma once

#include "shim/memory/staging.h"
#include "shim/plan/plan.h"

/* Each needs a slot for either direction. */
enum { PIPELINE_MOST_RUNS = STAGING_SLOT_COUNT / 2 };

/* One GPU's part in a call. */
struct run {
    struct gpu *gpu;
    cuda_pointer arena;
    struct plan plan;
    struct rect *unfinished; /* one for each download; what is written to C is taken off */
    int64_t bytes_up, bytes_down;
    bool wrote_output;
};

/* A run that fails stops, with its GPU's error set and its queues not yet drained. */
void pipeline_execute(const struct call *call, struct run *runs, size_t count);
