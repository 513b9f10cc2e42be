#include "shim/cache/csr_cache.h"

#include <stdlib.h>
#include <string.h>

#include "shim/pipeline/executor.h"
#include "shim/runtime/init.h"

enum { MAX_ENTRIES = 4, CAP_SHARE = 2 * MAX_ENTRIES };

struct origin_query {
    struct csr_origin origin;
    int64_t max_nonzeros;
};

static bool matches_origin(const struct cache_entry *candidate, const void *key) {
    const struct csr_entry *entry = (const struct csr_entry *)candidate;
    const struct origin_query *query = key;
    return entry->origin.reuse_id == query->origin.reuse_id &&
           entry->sparse.csr.nonzeros <= query->max_nonzeros &&
           memcmp(entry->origin.options, query->origin.options, sizeof query->origin.options) == 0;
}

bool csr_cache_borrow(const struct channel *channel, int64_t max_nonzeros,
                      struct csr_operand *operand) {
    if (!operand->origin.reuse_id)
        return false;
    operand->lender = (struct csr_entry *)device_cache_get(
        channel, ENTRY_CSR, matches_origin, &(struct origin_query){operand->origin, max_nonzeros});
    if (operand->lender)
        operand->csr = operand->lender->sparse.csr;
    return operand->lender;
}

void csr_operand_release(const struct csr_operand *operand) {
    if (operand->lender)
        device_cache_put(&operand->lender->entry);
    else
        free(operand->csr.block);
}

static bool same_kernel(const struct call *a, const struct call *b) {
    bool same = a->op == b->op && a->m == b->m && a->n == b->n && a->trans_a == b->trans_a &&
                a->trans_b == b->trans_b &&
                (a->op == OP_GEMM || memcmp(&a->alpha, &b->alpha, element_size(a->type)) == 0);
    for (enum operand role = 0; role < OPERAND_COUNT; role++)
        same &= a->matrices[role].ld == b->matrices[role].ld;
    return same;
}

static bool same_entry(const struct cache_entry *candidate, const void *wanted) {
    const struct csr_entry *a = (const struct csr_entry *)candidate, *b = wanted;
    const struct csr *x = &a->sparse.csr, *y = &b->sparse.csr;
    return a->device == b->device && x->type == y->type && x->uplo == y->uplo &&
           x->is_on_right == y->is_on_right && x->rows == y->rows && x->cols == y->cols &&
           x->nonzeros == y->nonzeros && same_kernel(&a->widest, &b->widest) &&
           same_kernel(&a->last, &b->last) &&
           (x->block == y->block || memcmp(x->block, y->block, csr_bytes(x)) == 0);
}

static void destroy(struct cache_entry *base) {
    struct csr_entry *entry = (struct csr_entry *)base;
    gpu_sparse_destroy(entry->device->context, &entry->sparse);
    free(entry->sparse.csr.block);
}

/* Subtracts the bytes from `*available`, and evicts resident matrices if the card is full. */
static bool allocate(struct worker *worker, struct csr_entry *entry, size_t bytes,
                     int64_t *available, cuda_pointer *start) {
    *available -= (int64_t)bytes;
    if (*available < 0)
        return false;
    while (!device_cache_allocate(worker, &entry->entry, (int64_t)bytes, start)) {
        if (!worker->gpu.error.out_of_memory || !device_cache_evict(worker, ENTRY_MATRIX))
            return false;
        gpu_reset(&worker->gpu);
    }
    return true;
}

static bool upload(struct worker *worker, const struct gpu_sparse *sparse) {
    struct gpu *gpu = &worker->gpu;
    size_t total = csr_bytes(&sparse->csr);
    for (size_t at = 0; at < total; at += STAGING_SLOT_BYTES) {
        size_t bytes = (size_t)min64((int64_t)(total - at), STAGING_SLOT_BYTES);
        struct gpu_copy copy = {
            memcpy(staging_slot(&worker->channel->ring, 0), sparse->csr.block + at, bytes),
            sparse->block + at,
            bytes,
            bytes,
            bytes,
            1};
        if (!gpu_copy(gpu, QUEUE_UPLOAD, &copy) || !gpu_drain(gpu))
            return false;
        gpu_reset(gpu);
    }
    return true;
}

/* The analysis may touch the dense panel, so it must end before anything is uploaded there. */
static bool make_ready(struct worker *worker, struct csr_entry *entry, int64_t available) {
    struct gpu *gpu = &worker->gpu;
    struct gpu_sparse *sparse = &entry->sparse;
    size_t widest = 0, last = 0;
    return allocate(worker, entry, csr_bytes(&sparse->csr), &available, &sparse->block) &&
           upload(worker, sparse) && gpu_sparse_describe(gpu, sparse) &&
           (sparse->csr.uplo || gpu_sparse_workspace(gpu, sparse, &entry->last, &last)) &&
           gpu_sparse_workspace(gpu, sparse, &entry->widest, &widest) &&
           allocate(worker, entry, (widest > last ? widest : last) + 1, &available,
                    &sparse->workspace) &&
           (!sparse->csr.uplo ||
            (gpu_sparse_analyse(gpu, sparse, &entry->widest) && gpu_drain(gpu)));
}

/* A routine's first use loads kernels, and may start threads and add exit handlers. */
static bool make_ready_as_init(struct worker *worker, struct csr_entry *entry, int64_t available) {
    if (!init_is_first_use(ENGINE_CUSPARSE, &entry->widest))
        return make_ready(worker, entry, available);
    struct init_section section = init_begin();
    bool is_ready = make_ready(worker, entry, available);
    init_end(worker->channel, &section);
    return is_ready;
}

/* The new entry takes over the operand's block, or a copy of a borrowed one. */
static struct csr_entry *add(const struct channel *channel, const struct csr_entry *wanted,
                             const struct csr_operand *operand) {
    size_t bytes = csr_bytes(&operand->csr);
    char *block = operand->lender ? malloc(bytes) : operand->csr.block;
    if (operand->lender) {
        if (block)
            memcpy(block, operand->csr.block, bytes);
        csr_operand_release(operand);
    }
    struct csr_entry *entry = block ? malloc(sizeof *entry) : NULL;
    if (!entry) {
        free(block);
        return NULL;
    }
    *entry = *wanted;
    entry->sparse.csr.block = block;
    device_cache_add(channel, &entry->entry);
    device_cache_trim(channel, ENTRY_CSR, MAX_ENTRIES);
    return entry;
}

static struct csr_entry describe(const struct worker *worker, const struct csr_operand *operand,
                                 const struct plan *plan) {
    const struct steps *kernels = &plan->queues[QUEUE_COMPUTE_0];
    struct csr_entry entry = {
        .entry = {.kind = ENTRY_CSR, .destroy = destroy},
        .device = worker->device,
        .sparse.csr = operand->csr,
        .origin = operand->origin,
        .widest = kernel_in_arena(&kernels->list[0].kernel, worker->arena.base),
        .last = kernel_in_arena(&kernels->list[kernels->count - 1].kernel, worker->arena.base)};
    /* A factor's analysis holds for one width, so every solve takes a whole panel. */
    if (operand->csr.uplo) {
        *(operand->csr.is_on_right ? &entry.widest.m : &entry.widest.n) = plan->panel_width;
        entry.last = entry.widest;
    }
    return entry;
}

struct csr_entry *csr_cache_get(struct worker *worker, struct csr_operand operand,
                                const struct plan *plan, int64_t cap, struct traffic *traffic) {
    struct csr_entry wanted = describe(worker, &operand, plan);
    struct csr_entry *entry =
        (struct csr_entry *)device_cache_get(worker->channel, ENTRY_CSR, same_entry, &wanted);
    if (entry) {
        entry->origin = operand.origin.reuse_id ? operand.origin : entry->origin;
        csr_operand_release(&operand);
        return entry;
    }
    entry = add(worker->channel, &wanted, &operand);
    if (!entry)
        return NULL;
    const int64_t *cached = worker->device->cached_bytes;
    int64_t unused = cap - cached[ENTRY_CSR] - cached[ENTRY_MATRIX] - worker->arena.bytes;
    if (make_ready_as_init(worker, entry, min64(cap / CAP_SHARE, unused))) {
        traffic->up += (int64_t)csr_bytes(&operand.csr);
        return entry;
    }
    gpu_drain(&worker->gpu);
    device_cache_discard(worker->channel, &entry->entry);
    return NULL;
}
