/* The last few compressed operands, kept on their GPU with a factor's analysis. */
#pragma once

#include "shim/cuda/sparse.h"
#include "shim/plan/plan.h"
#include "shim/runtime/devices.h"

/* What an operand was compressed from: unless `habit` is 0, a sealed matrix and its options. */
struct sparse_origin {
    uint64_t habit;
    char options[4];
};

/* In place of compress, if the matrix is sealed and has been compressed in that way before. */
bool sparse_cache_recall(struct sparse_origin origin, int64_t most, struct csr *csr);

/* Frees one on the device's card. False if there is none. */
bool sparse_cache_evict(const struct device *device);
void sparse_cache_clear(void);

/*
 * The operand, ready for the plan's kernels: a kept one if every byte is the same, or else a new
 * one. Takes over `csr`. NULL if it would take too much of `cap`, or with the GPU's error set.
 */
struct gpu_sparse *sparse_cache_get(struct device *device, struct csr csr,
                                    struct sparse_origin origin, const struct plan *plan,
                                    int64_t cap, struct traffic *traffic);
