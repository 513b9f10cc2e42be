#include "shim/cache/matrix_cache.h"

#include <stdlib.h>

#include "shim/cache/reuse_tracker.h"

static uint64_t reuse_id_of(const struct cache_entry *entry) {
    return ((const struct resident *)entry)->reuse_id;
}

static bool has_id(const struct cache_entry *entry, const void *reuse_id) {
    return reuse_id_of(entry) == *(const uint64_t *)reuse_id;
}

struct resident *matrix_cache_get(const struct channel *channel, uint64_t reuse_id) {
    return (struct resident *)device_cache_get(channel, ENTRY_MATRIX, has_id, &reuse_id);
}

static void destroy(struct cache_entry *entry) {
    reuse_reset(reuse_id_of(entry));
}

struct resident *matrix_cache_add(const struct channel *channel, uint64_t reuse_id) {
    struct resident *resident = malloc(sizeof *resident);
    if (resident) {
        *resident =
            (struct resident){{.kind = ENTRY_MATRIX, .destroy = destroy}, .reuse_id = reuse_id};
        device_cache_add(channel, &resident->entry);
    }
    return resident;
}

static bool is_stale(const struct cache_entry *entry) {
    bool stale = !reuse_is_protected(reuse_id_of(entry));
    for (size_t i = 0; i < entry->buffer_count; i++)
        stale |= entry->buffers[i].device->dropped || entry->buffers[i].device->ran_short;
    return stale;
}

void matrix_cache_reap(const struct channel *channel) {
    device_cache_reap(channel, ENTRY_MATRIX, is_stale);
}
