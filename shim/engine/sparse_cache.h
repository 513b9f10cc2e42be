/* The last few compressed operands, kept on their GPU with a factor's analysis. */
#pragma once

#include "shim/cuda/sparse.h"
#include "shim/engine/team.h"

/*
 * The operand, ready for the plan's kernels: a kept one if every byte is the same, or else a new
 * one. Takes over `csr`. NULL if it would take too much of `cap`, or with the GPU's error set.
 */
struct gpu_sparse *sparse_cache_get(struct device *device, struct csr csr, const struct plan *plan,
                                    int64_t cap, struct traffic *traffic);
