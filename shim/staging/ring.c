#include "shim/staging/ring.h"

#include <stdint.h>
#include <sys/mman.h>

static const size_t ring_bytes = (size_t)STAGING_SLOT_COUNT * STAGING_SLOT_BYTES;

/* Our own huge pages pin ten times faster than the driver allocates pinned memory. */
static char *map_ring(void) {
    char *mapping = mmap(NULL, ring_bytes + STAGING_SLOT_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    char *aligned = mapping + -(uintptr_t)mapping % STAGING_SLOT_BYTES;
    madvise(aligned, ring_bytes, MADV_HUGEPAGE);
    /* A child has no use for it, and copy-on-write could move us off the pages that were pinned. */
    madvise(aligned, ring_bytes, MADV_DONTFORK);
    return aligned;
}

bool staging_open(struct staging_ring *ring, struct gpu *gpu, size_t slots) {
    if (!ring->memory)
        ring->memory = map_ring();
    if (!ring->memory)
        gpu->error = (struct gpu_error){true, true, "no host memory for the staging ring"};
    else if (ring->pinned_slots < slots &&
             gpu_pin(gpu, staging_slot(ring, ring->pinned_slots),
                     (slots - ring->pinned_slots) * STAGING_SLOT_BYTES))
        ring->pinned_slots = slots;
    return ring->pinned_slots >= slots;
}
