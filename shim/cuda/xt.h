/* cuBLASXt, which works on host memory, with threads of its own, in the cards' primary contexts. */
#pragma once

#include "core/call/view.h"
#include "core/stats/call_stats.h"
#include "shim/cuda/error.h"

struct xt_job {
    const struct call *call;
    struct gpu_list gpus; /* distinct */
    int tile;
    struct view copy_of_c;
    struct gpu_error error;
};

/* On failure C is spoilt, but nothing is still writing to it. */
void xt_run(struct xt_job *job);
