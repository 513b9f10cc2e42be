#include "shim/cache/evict.h"

#include "shim/cache/csr_cache.h"

enum { SPARE_SHARE = 8 }; /* of a GPU's allowance, left for what streams past the copies */

bool reserve_arena(struct worker *worker, const struct resident *in_use, int64_t needed,
                   int64_t *allowed) {
    struct gpu *gpu = &worker->gpu;
    int64_t available, own = resident_bytes_on(in_use, worker->device);
    if (needed <= worker->arena.bytes)
        return true;
    do {
        if (!arena_max_bytes(&worker->arena, gpu, &available))
            return false;
    } while ((needed > available || needed + worker->device->resident_bytes - own > *allowed) &&
             residents_evict(worker->device, in_use));
    if (needed <= available && arena_resize(&worker->arena, gpu, needed))
        return true;
    if (gpu->error.out_of_memory)
        gpu_reset(gpu);
    if (!residents_evict(worker->device, in_use) && !csr_cache_evict(worker->device))
        *allowed = needed > available ? available : needed / 2;
    return false;
}

bool reserve_whole_arena(struct worker *worker, const struct resident *in_use, int64_t needed,
                         int64_t allowance) {
    int64_t available, allowed = allowance - resident_bytes_on(in_use, worker->device);
    /* Nothing should make way in vain. */
    if (needed > worker->arena.bytes &&
        (!arena_max_bytes(&worker->arena, &worker->gpu, &available) ||
         needed > available + worker->device->resident_bytes + worker->device->sparse_bytes))
        return false;
    while (needed <= allowed && !worker->gpu.error.happened)
        if (reserve_arena(worker, in_use, needed, &allowed))
            return true;
    return false;
}

static int64_t most_resident_bytes(int64_t allowance) {
    return allowance - allowance / SPARE_SHARE;
}

bool resident_part_could_fit(struct worker *worker, int64_t bytes, int64_t allowance) {
    int64_t available;
    return bytes <= most_resident_bytes(allowance) &&
           arena_max_bytes(&worker->arena, &worker->gpu, &available) &&
           bytes + bytes / SPARE_SHARE <= available + worker->device->resident_bytes;
}

/* The arena goes first, since it costs little to make again. */
bool evict_for_resident_part(struct worker *worker, const struct resident *in_use, int64_t bytes,
                             int64_t allowance) {
    int64_t available;
    do {
        if (!arena_max_bytes(&worker->arena, &worker->gpu, &available))
            return false;
        bool is_tight = bytes + worker->arena.bytes >
                        min64(available, allowance - worker->device->resident_bytes);
        if (is_tight && !arena_resize(&worker->arena, &worker->gpu, 0))
            return false;
    } while ((bytes + bytes / SPARE_SHARE > available ||
              bytes + worker->device->resident_bytes > most_resident_bytes(allowance)) &&
             residents_evict(worker->device, in_use));
    return bytes <= available;
}
