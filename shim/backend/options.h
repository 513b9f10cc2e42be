/* What the engine is asked for, and what it answers. */
#pragma once

#include "core/call/sparsity.h"
#include "core/stats/call_stats.h"
#include "core/stats/reason.h"
#include "core/stats/timeline.h"
#include "shim/cache/reuse_tracker.h"
#include "shim/runtime/arena.h"

enum { CPU_SHARE_AUTO = -1 };

struct engine_options {
    enum engine engine;
    const int *gpus; /* NULL for all */
    size_t gpu_count;
    int64_t tile; /* 0 to choose, as for `threads` */
    int threads;
    int cpu_share; /* in millionths */
    struct memory_cap memory;
    enum precision precision;
    struct sparsity sparsity;
    struct reuse reuse; /* of an input that is to be resident, if its id is not 0 */
    bool only_if_resident;
    bool may_pin;
    int64_t idle_ns;        /* after which buffers are given back; 0 for never */
    double seconds_to_beat; /* if not 0, GPUs that are rated slower leave the call alone */
    bool ignores_timings;
    bool let_program_start_cuda; /* if it has a CUDA runtime of its own */
    bool gpu_demanded;           /* having no GPU deserves a warning */
    bool wants_prediction;
    struct timeline *timeline; /* to fill in, or NULL */
};

enum progress { C_UNTOUCHED, C_PARTLY_WRITTEN, FINISHED_BY_CPU, FINISHED_BY_GPU };

struct outcome {
    enum progress progress;
    enum reason failure;
    struct call_stats stats;
    enum { RESIDENT_UNUSED, RESIDENT_MADE, RESIDENT_FOUND } resident;

    /* While C is partly written: the rest, which still holds its input. */
    struct rect *unfinished;
    size_t unfinished_count;
};
