/*
 * Caches resident matrices, which are copies on the GPUs of inputs that are write-protected on the
 * host. The rules of device_cache.h apply.
 */
#pragma once

#include "shim/cache/device_cache.h"

/* The matrix is divided by columns, with a part in each of the entry's buffers. */
struct resident {
    struct cache_entry entry;
    uint64_t reuse_id; /* its reuse record is reset when the copy is freed */
    struct view parts[MAX_GPUS];
    struct span columns[MAX_GPUS];
};

/* Each returns NULL, or a copy that the caller must put back. A new copy has no parts yet. */
struct resident *matrix_cache_get(const struct channel *channel, uint64_t reuse_id);
struct resident *matrix_cache_add(const struct channel *channel, uint64_t reuse_id);

/* Frees the copies whose matrix has changed, or whose GPU has failed or run short of memory. */
void matrix_cache_reap(const struct channel *channel);
