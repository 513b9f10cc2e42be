/*
 * Caches the last few operands in CSR form. Each stays on its GPU, and a triangular one keeps its
 * cuSPARSE analysis. The rules of device_cache.h apply.
 */
#pragma once

#include "shim/cache/device_cache.h"
#include "shim/cuda/sparse.h"
#include "shim/plan/plan.h"

/* This names what an operand was converted from: a protected matrix, and the call's options. */
struct csr_origin {
    uint64_t reuse_id; /* 0 if the matrix is not protected */
    char options[4];
};

struct csr_entry {
    struct cache_entry entry;
    struct device *device;
    struct gpu_sparse sparse; /* it owns the host's block too */
    struct csr_origin origin;
    struct call widest, last; /* the kernels that it was prepared for */
};

/* This is an operand in CSR form on the host. */
struct csr_operand {
    struct csr csr;
    struct csr_origin origin;
    struct csr_entry *lender; /* the entry that owns the block, or NULL if this does */
};

/*
 * Spares a conversion, by borrowing the block of an entry with the operand's origin and at most
 * `max_nonzeros`. Returns false if there is none.
 */
bool csr_cache_borrow(const struct channel *channel, int64_t max_nonzeros,
                      struct csr_operand *operand);

/* Frees the block, or puts back its lender. */
void csr_operand_release(const struct csr_operand *operand);

/*
 * Gets an entry with the same bytes that is ready for the plan's kernels, or else makes one. Either
 * way the operand is released. Returns NULL if the entry would take too much of `cap`, if memory is
 * short, or if the GPU failed and has its error set.
 */
struct csr_entry *csr_cache_get(struct worker *worker, struct csr_operand operand,
                                const struct plan *plan, int64_t cap, struct traffic *traffic);
