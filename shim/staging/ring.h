/* The pinned ring that all data crosses the link through. Made once, and shared by all GPUs. */
#pragma once

#include "shim/cuda/gpu.h"

enum { STAGING_SLOT_BYTES = 2 << 20, STAGING_SLOT_COUNT = 64 };

/* Maps and pins the first `slots`, unless that is done. On failure see the GPU's error. */
bool staging_open(struct gpu *gpu, size_t slots);

char *staging_slot(size_t index);
