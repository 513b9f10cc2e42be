/* Records how long each part of the machine was busy in one call, as the polling thread saw it. */
#pragma once

#include "core/stats/call_stats.h"

struct activity {
    double amount; /* bytes or flops */
    int64_t busy_ns;
    int64_t starts; /* from idle; counted only for kernels */
};

struct utilisation {
    struct activity kernels[MAX_GPUS], links[MAX_GPUS], host;
    size_t count;
    int64_t elapsed_ns;
    int64_t stalled_ns; /* in launches that loaded a kernel, during which nothing was polled */
};
