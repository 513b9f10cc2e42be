/* This process's place among the ranks of a parallel job, as its launcher's variables give it. */
#pragma once

#include "core/util/rect.h"

enum { NO_RANK = -1 };

struct ranks {
    int64_t rank;                           /* in the whole job */
    int64_t local, on_node;                 /* 0 and 1 outside a job */
    int64_t node_cpus, node_gpus, own_gpus; /* what Slurm has given the node and each rank, or 0 */
};

/* Read on first use. For any thread. */
struct ranks ranks_of_process(void);

struct gpu_share {
    struct span gpus;
    int64_t ranks_per_gpu;
};

/* This rank's part of the GPUs that it can see, of which there is at least one. */
struct gpu_share ranks_share_gpus(struct ranks ranks, int64_t visible);
