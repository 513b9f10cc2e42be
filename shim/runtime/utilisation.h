/* How long each part of the machine was busy in one call, as the polling thread saw it. */
#pragma once

#include "core/stats/call_stats.h"

struct activity {
    double amount; /* bytes or operations */
    int64_t busy_ns;
    int64_t starts; /* from idle; counted only for kernels */
};

struct utilisation {
    struct activity kernels[MAX_GPUS], links[MAX_GPUS], host;
    size_t count;
    int64_t elapsed_ns;
    int64_t stalled_ns; /* while cuBLAS loaded a kernel, and nobody was looking */
};
