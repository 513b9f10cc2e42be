/* Pinned host memory, which is the same to every GPU. Only during a visit. */
#pragma once

#include "shim/cuda/gpu.h"

/* Neither touches the GPU's error: the call in hand can do without. */
bool host_pin(cuda_context context, struct span pages);
bool host_unpin(cuda_context context, struct span pages);

enum host_kind { HOST_ORDINARY, HOST_PINNED, HOST_UNKNOWN };

/* For a pinned byte, `range` becomes all that was pinned with it. */
enum host_kind host_kind_at(cuda_context context, int64_t address, struct span *range);
