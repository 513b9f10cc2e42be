/*
 * The device cache holds what stays in device memory between calls: resident matrices and operands
 * in CSR form. All the entries are on one list, most recently used first.
 *
 * A call gets an entry and puts it back when it ends, and an entry is never evicted while it is in
 * use. Hold the GPU lock, and use this inside a context guard.
 */
#pragma once

#include "shim/runtime/worker.h"

struct device_buffer {
    struct device *device;
    cuda_pointer start;
    int64_t bytes;
};

/* An entry is the first member of a larger struct from malloc, and is freed with that struct. */
struct cache_entry {
    enum entry_kind kind;
    void (*destroy)(struct cache_entry *entry); /* releases whatever else that struct holds */
    int users;
    struct device_buffer buffers[MAX_GPUS];
    size_t buffer_count;
    struct cache_entry *next;
};

/* Adds an entry whose `kind` and `destroy` are set. The caller must put it back or discard it. */
void device_cache_add(const struct channel *channel, struct cache_entry *entry);

/* Gets the most recent entry of that kind that matches. Returns NULL if none does. */
struct cache_entry *device_cache_get(const struct channel *channel, enum entry_kind kind,
                                     bool (*matches)(const struct cache_entry *entry,
                                                     const void *key),
                                     const void *key);

void device_cache_put(struct cache_entry *entry);

/* Puts back and frees an entry that could not be completed. */
void device_cache_discard(const struct channel *channel, struct cache_entry *entry);

/* Gives the entry one more buffer. A failure sets the GPU's error. */
bool device_cache_allocate(struct worker *worker, struct cache_entry *entry, int64_t bytes,
                           cuda_pointer *start);

/* Returns how many bytes of the worker's device are held by entries that are in use. */
int64_t device_cache_bytes_in_use(const struct worker *worker);

/*
 * Frees the least recently used idle entry on the worker's card. The kinds are tried in order, up
 * to `last_kind`. Returns false if there is none.
 */
bool device_cache_evict(const struct worker *worker, enum entry_kind last_kind);

/* Frees the least recently used entries of that kind, until at most `count` are left. */
void device_cache_trim(const struct channel *channel, enum entry_kind kind, int count);

/* Frees every entry of that kind that is stale. */
void device_cache_reap(const struct channel *channel, enum entry_kind kind,
                       bool (*is_stale)(const struct cache_entry *entry));

/* Any thread may call this. */
int device_cache_count(enum entry_kind kind);
