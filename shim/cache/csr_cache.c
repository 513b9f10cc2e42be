#include "shim/cache/csr_cache.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/clock.h"
#include "shim/cache/matrix_cache.h"
#include "shim/pipeline/executor.h"
#include "shim/runtime/init.h"

enum { KEPT = 4, CAP_SHARE = 2 * KEPT };

struct entry {
    struct device *device; /* NULL if unused */
    struct gpu_sparse sparse;
    struct csr_origin origin;
    struct call widest, last; /* the kernels that it was made ready for */
    int64_t bytes, used_ns;
};

static struct entry entries[KEPT];

static bool same_kernel(const struct call *a, const struct call *b) {
    bool same = a->op == b->op && a->m == b->m && a->n == b->n && a->trans_a == b->trans_a &&
                a->trans_b == b->trans_b &&
                (a->op == OP_GEMM || memcmp(&a->alpha, &b->alpha, element_size(a->type)) == 0);
    for (enum operand role = 0; role < OPERAND_COUNT; role++)
        same &= a->matrices[role].ld == b->matrices[role].ld;
    return same;
}

static bool same_entry(const struct entry *a, const struct entry *b) {
    const struct csr *x = &a->sparse.csr, *y = &b->sparse.csr;
    return a->device == b->device && x->type == y->type && x->uplo == y->uplo &&
           x->is_on_right == y->is_on_right && x->rows == y->rows && x->cols == y->cols &&
           x->nonzeros == y->nonzeros && same_kernel(&a->widest, &b->widest) &&
           same_kernel(&a->last, &b->last) && memcmp(x->block, y->block, csr_bytes(x)) == 0;
}

static void evict(struct entry *entry) {
    if (!entry->device)
        return;
    cuda_context context = entry->device->context;
    gpu_sparse_forget(context, &entry->sparse);
    gpu_release_quietly(context, entry->sparse.block);
    gpu_release_quietly(context, entry->sparse.workspace);
    entry->device->sparse_bytes -= entry->bytes;
    free(entry->sparse.csr.block);
    *entry = (struct entry){0};
}

static bool allocate(struct worker *worker, struct entry *entry, size_t bytes, int64_t available,
                     cuda_pointer *pointer) {
    struct gpu *gpu = &worker->gpu;
    cuda_pointer start;
    if (entry->bytes + (int64_t)bytes > available)
        return false;
    while (!gpu_allocate(gpu, (int64_t)bytes, &start)) {
        if (!gpu->error.out_of_memory || !residents_evict(entry->device, NULL))
            return false;
        gpu_reset(gpu);
    }
    *pointer = start;
    entry->bytes += (int64_t)bytes;
    entry->device->sparse_bytes += (int64_t)bytes;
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

/* The analysis may touch the panel, so it ends before anything is uploaded there. */
static bool make_ready(struct worker *worker, struct entry *entry, int64_t available) {
    struct gpu *gpu = &worker->gpu;
    struct gpu_sparse *sparse = &entry->sparse;
    size_t widest = 0, last = 0;
    return allocate(worker, entry, csr_bytes(&sparse->csr), available, &sparse->block) &&
           upload(worker, sparse) && gpu_sparse_describe(gpu, sparse) &&
           (sparse->csr.uplo || gpu_sparse_workspace(gpu, sparse, &entry->last, &last)) &&
           gpu_sparse_workspace(gpu, sparse, &entry->widest, &widest) &&
           allocate(worker, entry, (widest > last ? widest : last) + 1, available,
                    &sparse->workspace) &&
           (!sparse->csr.uplo ||
            (gpu_sparse_analyse(gpu, sparse, &entry->widest) && gpu_drain(gpu)));
}

/* A routine's first use loads kernels, and may start threads and add exit handlers. */
static bool make_ready_as_init(struct worker *worker, struct entry *entry, int64_t available) {
    if (!init_is_first_use(ENGINE_CUSPARSE, &entry->widest))
        return make_ready(worker, entry, available);
    struct init_section section = init_begin();
    bool is_ready = make_ready(worker, entry, available);
    init_end(worker->channel, &section);
    return is_ready;
}

struct gpu_sparse *csr_cache_get(struct worker *worker, struct csr csr, struct csr_origin origin,
                                 const struct plan *plan, int64_t cap, struct traffic *traffic) {
    struct device *device = worker->device;
    const struct steps *kernels = &plan->queues[QUEUE_COMPUTE_0];
    struct entry wanted = {.device = device,
                           .sparse.csr = csr,
                           .origin = origin,
                           .widest = kernel_in_arena(&kernels->list[0].kernel, worker->arena.base),
                           .used_ns = clock_ns()};
    if (csr.uplo)
        *(csr.is_on_right ? &wanted.widest.m : &wanted.widest.n) = plan->panel_width;
    wanted.last =
        csr.uplo ? wanted.widest
                 : kernel_in_arena(&kernels->list[kernels->count - 1].kernel, worker->arena.base);
    struct entry *oldest = entries;
    for (struct entry *entry = entries; entry < entries + KEPT; entry++) {
        if (same_entry(entry, &wanted)) {
            free(csr.block);
            entry->used_ns = wanted.used_ns;
            entry->origin = origin.reuse ? origin : entry->origin;
            return &entry->sparse;
        }
        oldest = entry->used_ns < oldest->used_ns ? entry : oldest;
    }
    evict(oldest);
    *oldest = wanted;
    if (make_ready_as_init(
            worker, oldest,
            min64(cap / CAP_SHARE,
                  cap - device->sparse_bytes - device->resident_bytes - worker->arena.bytes))) {
        traffic->up += (int64_t)csr_bytes(&csr);
        return &oldest->sparse;
    }
    gpu_drain(&worker->gpu);
    evict(oldest);
    return NULL;
}

bool csr_cache_recall(struct csr_origin origin, int64_t most, struct csr *csr) {
    for (const struct entry *entry = entries; entry < entries + KEPT && origin.reuse; entry++) {
        const struct csr *kept = &entry->sparse.csr;
        if (entry->origin.reuse != origin.reuse || kept->nonzeros > most ||
            memcmp(entry->origin.options, origin.options, sizeof origin.options) != 0)
            continue;
        *csr = *kept;
        csr->block = malloc(csr_bytes(kept));
        return csr->block && memcpy(csr->block, kept->block, csr_bytes(kept));
    }
    return false;
}

bool csr_cache_evict(const struct device *device) {
    for (struct entry *entry = entries; entry < entries + KEPT; entry++) {
        if (entry->device && entry->device->index == device->index) {
            evict(entry);
            return true;
        }
    }
    return false;
}

void csr_cache_clear(void) {
    for (struct entry *entry = entries; entry < entries + KEPT; entry++)
        evict(entry);
}
