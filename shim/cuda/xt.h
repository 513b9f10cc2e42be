/*
 * Runs a call in cuBLASXt, which takes host memory and uses its own threads and primary contexts.
 */
#pragma once

#include "core/call/view.h"
#include "core/stats/call_stats.h"
#include "shim/cuda/error.h"

struct xt_job {
    const struct call *call;
    struct gpu_list gpus; /* with no repeats */
    int tile;
    struct view copy_of_c;
    struct gpu_error error;
};

/* Runs the job to its end. After a failure C is undefined, but nothing is still writing to it. */
void xt_run(struct xt_job *job);
