/* The last few compressed operands, kept on their GPU with a factor's analysis. */
#pragma once

#include "shim/cuda/sparse.h"
#include "shim/plan/plan.h"
#include "shim/runtime/worker.h"

/* What an operand was compressed from: unless `reuse` is 0, a sealed matrix and its options. */
struct csr_origin {
    uint64_t reuse;
    char options[4];
};

/* In place of compress, if the matrix is sealed and has been compressed in that way before. */
bool csr_cache_recall(struct csr_origin origin, int64_t most, struct csr *csr);

/* Frees one on the device's card. False if there is none. */
bool csr_cache_evict(const struct device *device);
void csr_cache_clear(void);

/*
 * The operand, ready for the plan's kernels: a kept one if every byte is the same, or else a new
 * one. Takes over `csr`. NULL if it would take too much of `cap`, or with the GPU's error set.
 */
struct gpu_sparse *csr_cache_get(struct worker *worker, struct csr csr, struct csr_origin origin,
                                 const struct plan *plan, int64_t cap, struct traffic *traffic);
