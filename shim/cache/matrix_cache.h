/* Copies of sealed matrices, on the GPUs. Only for the holder of the gate, on a visit. */
#pragma once

#include "shim/runtime/worker.h"

/* Some of the matrix's stored columns. */
struct resident_part {
    struct device *device;
    struct span columns;
    cuda_pointer start;
    int64_t ld, bytes;
};

struct resident {
    uint64_t reuse;
    struct resident_part parts[MAX_GPUS];
    size_t count;
    struct resident *next;
};

/* Either makes it the most recently used. A new one has no parts; NULL if memory is short. */
struct resident *resident_find(const struct channel *channel, uint64_t reuse);
struct resident *resident_new(const struct channel *channel, uint64_t reuse);

/* Allocates it. On false, see the GPU's error. */
bool resident_add_part(struct worker *worker, struct resident *resident, struct resident_part part);

/* 0 if `resident` is NULL, or has no part there. */
int64_t resident_bytes_on(const struct resident *resident, const struct device *device);

/* Its habit ends with it. */
void resident_free(struct resident *resident);

/* Frees the least recently used on the device's card, except `spared`. False if there is none. */
bool residents_evict(const struct device *device, const struct resident *spared);

/* Frees those whose matrix has changed, or whose GPU has failed or run short. */
void matrix_cache_reap(const struct channel *channel);

/* For any thread. */
bool residents_exist(void);
