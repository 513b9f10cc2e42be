/* Names the routes that a call can take. The names are the trace's `route` field. */
#pragma once

enum route { ROUTE_CPU, ROUTE_GPU, ROUTE_SPARSE, ROUTE_COUNT };

/* Whether a call could go to the GPUs without waiting for CUDA to start. */
enum readiness { CUDA_COLD, CUDA_STARTING, CUDA_READY };

static inline const char *route_name(enum route route) {
    static const char *const names[] = {"cpu", "gpu", "sparse"};
    return names[route];
}
