/* Decides how much of a gemm the CPU computes while the GPUs do the rest. */
#pragma once

#include "shim/backend/device_group.h"

/*
 * Returns how many rows or columns of C the CPU should compute, which is never all of them. Its
 * part must run without the GPU lock, so offload.c splits the call and makes a new attempt for the
 * GPUs' part.
 */
int64_t cpu_share_extent(const struct device_group *group);

/* Notes how long the CPU took over its part. Any thread may call this. */
void cpu_share_learn(const struct call *part, int64_t elapsed_ns);
