#include "shim/cache/device_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_int counts[ENTRY_KIND_COUNT];

static struct cache_entry **list_of(const struct channel *channel) {
    static struct cache_entry *most_recent;
    channel_assert_held(channel);
    return &most_recent;
}

static void link_first(const struct channel *channel, struct cache_entry *entry) {
    entry->next = *list_of(channel);
    *list_of(channel) = entry;
}

static void unlink_entry(const struct channel *channel, const struct cache_entry *entry) {
    struct cache_entry **link = list_of(channel);
    for (; *link != entry; link = &(*link)->next)
        assert(*link);
    *link = entry->next;
}

static void free_entry(const struct channel *channel, struct cache_entry *entry) {
    assert(entry->users == 0);
    unlink_entry(channel, entry);
    entry->destroy(entry);
    for (size_t i = 0; i < entry->buffer_count; i++) {
        const struct device_buffer *buffer = &entry->buffers[i];
        gpu_release_quietly(buffer->device->context, buffer->start);
        buffer->device->cached_bytes[entry->kind] -= buffer->bytes;
        assert(buffer->device->cached_bytes[entry->kind] >= 0);
    }
    counts[entry->kind]--;
    free(entry);
}

void device_cache_add(const struct channel *channel, struct cache_entry *entry) {
    entry->users = 1;
    link_first(channel, entry);
    counts[entry->kind]++;
}

struct cache_entry *device_cache_get(const struct channel *channel, enum entry_kind kind,
                                     bool (*matches)(const struct cache_entry *entry,
                                                     const void *key),
                                     const void *key) {
    struct cache_entry *entry = *list_of(channel);
    while (entry && !(entry->kind == kind && matches(entry, key)))
        entry = entry->next;
    if (entry) {
        entry->users++;
        unlink_entry(channel, entry);
        link_first(channel, entry);
    }
    return entry;
}

void device_cache_put(struct cache_entry *entry) {
    assert(entry->users > 0);
    entry->users--;
}

void device_cache_discard(const struct channel *channel, struct cache_entry *entry) {
    device_cache_put(entry);
    free_entry(channel, entry);
}

bool device_cache_allocate(struct worker *worker, struct cache_entry *entry, int64_t bytes,
                           cuda_pointer *start) {
    assert(entry->users > 0 && entry->buffer_count < COUNT_OF(entry->buffers));
    if (!gpu_allocate(&worker->gpu, bytes, start))
        return false;
    entry->buffers[entry->buffer_count++] = (struct device_buffer){worker->device, *start, bytes};
    worker->device->cached_bytes[entry->kind] += bytes;
    return true;
}

int64_t device_cache_bytes_in_use(const struct worker *worker) {
    int64_t bytes = 0;
    for (const struct cache_entry *entry = *list_of(worker->channel); entry; entry = entry->next)
        for (size_t i = 0; i < entry->buffer_count && entry->users > 0; i++)
            bytes += entry->buffers[i].device == worker->device ? entry->buffers[i].bytes : 0;
    return bytes;
}

static bool is_on_card(const struct cache_entry *entry, const struct device *device) {
    bool found = false;
    for (size_t i = 0; i < entry->buffer_count; i++)
        found |= entry->buffers[i].device->index == device->index;
    return found;
}

/* With NULL for `device`, the entry may be on any card. */
static bool evict_oldest(const struct channel *channel, enum entry_kind kind,
                         const struct device *device) {
    struct cache_entry *oldest = NULL;
    for (struct cache_entry *entry = *list_of(channel); entry; entry = entry->next)
        if (entry->kind == kind && entry->users == 0 && (!device || is_on_card(entry, device)))
            oldest = entry;
    if (!oldest)
        return false;
    free_entry(channel, oldest);
    return true;
}

bool device_cache_evict(const struct worker *worker, enum entry_kind last_kind) {
    for (enum entry_kind kind = 0; kind <= last_kind; kind++)
        if (evict_oldest(worker->channel, kind, worker->device))
            return true;
    return false;
}

void device_cache_trim(const struct channel *channel, enum entry_kind kind, int count) {
    while (counts[kind] > count && evict_oldest(channel, kind, NULL))
        continue;
}

void device_cache_reap(const struct channel *channel, enum entry_kind kind,
                       bool (*is_stale)(const struct cache_entry *entry)) {
    for (struct cache_entry *entry = *list_of(channel), *next; entry; entry = next) {
        next = entry->next;
        assert(entry->users == 0); /* this runs between calls */
        if (entry->kind == kind && is_stale(entry))
            free_entry(channel, entry);
    }
}

int device_cache_count(enum entry_kind kind) {
    return counts[kind];
}
