/* Pins host memory for all GPUs, and asks CUDA what is pinned. Use it inside a context guard. */
#pragma once

#include "shim/cuda/gpu.h"

/* A failure of these sets no GPU's error, since the current call can be staged instead. */
bool host_pin(cuda_context context, struct span pages);
bool host_unpin(cuda_context context, struct span pages);

enum host_kind { HOST_ORDINARY, HOST_PINNED, HOST_UNKNOWN };

/* If the address is pinned, `range` is set to the whole registration that contains it. */
enum host_kind host_kind_at(cuda_context context, int64_t address, struct span *range);
