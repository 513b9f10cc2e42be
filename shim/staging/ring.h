/* The pinned host memory that staged data crosses the link through. It serves every GPU. */
#pragma once

#include "shim/cuda/gpu.h"

enum { STAGING_SLOT_BYTES = 2 << 20, STAGING_SLOT_COUNT = 64 };

/* It starts as zero, and is never freed. */
struct staging_ring {
    char *memory;
    size_t pinned_slots;
};

/* Maps and pins the first `slots`, unless that is done. On failure see the GPU's error. */
bool staging_open(struct staging_ring *ring, struct gpu *gpu, size_t slots);

static inline char *staging_slot(const struct staging_ring *ring, size_t index) {
    return ring->memory + index * STAGING_SLOT_BYTES;
}
