/* One GPU's buffers: a single allocation that is kept between calls, and replaced to grow. */
#pragma once

#include "shim/cuda/gpu.h"

struct arena {
    cuda_pointer base;
    int64_t bytes;
};

/* Both zero to choose. */
struct memory_cap {
    int64_t bytes, millionths;
};

int64_t arena_cap_bytes(const struct gpu *gpu, struct memory_cap cap, int64_t workers_on_card);

/* How large the arena could be now, given what other programs hold. */
bool arena_max_bytes(const struct arena *arena, struct gpu *gpu, int64_t *bytes);

/* The contents are lost. On failure the arena is empty. */
bool arena_resize(struct arena *arena, struct gpu *gpu, int64_t bytes);
