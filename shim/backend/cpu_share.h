/* Decides how much of a gemm the CPU computes while the GPUs do the rest. */
#pragma once

#include "shim/backend/backend.h"

/*
 * This back end only sets the attempt's `cpu_extent`, and always declines. The CPU's part must run
 * without the GPU lock, so offload.c splits the call and makes a new attempt for the GPUs' part.
 */
extern const struct backend cpu_share_backend;

/* Notes how long the CPU took over its part. Any thread may call this. */
void cpu_share_learn(const struct call *part, int64_t elapsed_ns);
