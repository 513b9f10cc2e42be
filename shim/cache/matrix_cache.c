#include "shim/cache/matrix_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shim/cache/reuse_tracker.h"

static struct resident *latest;
static atomic_int count;

static void unlink_resident(const struct resident *resident) {
    struct resident **link = &latest;
    while (*link != resident)
        link = &(*link)->next;
    *link = resident->next;
}

struct resident *resident_find(const struct channel *channel, uint64_t reuse) {
    channel_assert_held(channel);
    struct resident *resident = latest;
    while (resident && resident->reuse != reuse)
        resident = resident->next;
    if (resident && resident != latest) {
        unlink_resident(resident);
        resident->next = latest;
        latest = resident;
    }
    return resident;
}

struct resident *resident_new(const struct channel *channel, uint64_t reuse) {
    channel_assert_held(channel);
    struct resident *resident = malloc(sizeof *resident);
    if (resident) {
        *resident = (struct resident){.reuse = reuse, .next = latest};
        latest = resident;
        count++;
    }
    return resident;
}

bool resident_add_part(struct worker *worker, struct resident *resident,
                       struct resident_part part) {
    if (!gpu_allocate(&worker->gpu, part.bytes, &part.start))
        return false;
    part.device->resident_bytes += part.bytes;
    resident->parts[resident->count++] = part;
    return true;
}

int64_t resident_bytes_on(const struct resident *resident, const struct device *device) {
    for (size_t i = 0; resident && i < resident->count; i++)
        if (resident->parts[i].device == device)
            return resident->parts[i].bytes;
    return 0;
}

void resident_free(struct resident *resident) {
    for (const struct resident_part *part = resident->parts;
         part < resident->parts + resident->count; part++) {
        gpu_release_quietly(part->device->context, part->start);
        part->device->resident_bytes -= part->bytes;
    }
    reuse_reset(resident->reuse);
    unlink_resident(resident);
    free(resident);
    count--;
}

bool residents_evict(const struct device *device, const struct resident *spared) {
    struct resident *oldest = NULL;
    for (struct resident *resident = latest; resident; resident = resident->next)
        for (size_t i = 0; i < resident->count && resident != spared; i++)
            if (resident->parts[i].device->index == device->index)
                oldest = resident;
    if (oldest)
        resident_free(oldest);
    return oldest;
}

void matrix_cache_reap(const struct channel *channel) {
    channel_assert_held(channel);
    for (struct resident *resident = latest, *next; resident; resident = next) {
        next = resident->next;
        bool is_useful = reuse_is_protected(resident->reuse);
        for (size_t i = 0; i < resident->count; i++)
            is_useful &=
                !resident->parts[i].device->dropped && !resident->parts[i].device->ran_short;
        if (!is_useful)
            resident_free(resident);
    }
}

bool residents_exist(void) {
    return count > 0;
}
