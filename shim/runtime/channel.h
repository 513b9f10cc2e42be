/*
 * A channel owns what one call uses on its way through the GPUs. There is one channel, and
 * acquiring it takes the GPU lock, so concurrent calls take turns.
 *
 * The lock also guards what calls share: the list of devices and the caches. A function that uses
 * those takes the channel, or one of its workers, as proof that its caller holds the lock.
 */
#pragma once

#include <assert.h>

#include "core/stats/reason.h"
#include "core/stats/timeline.h"
#include "core/util/ewma.h"
#include "shim/staging/backup.h"
#include "shim/staging/ring.h"

struct channel {
    struct worker *workers;    /* its streams, handles and arena on each device; see worker.h */
    struct pipeline *pipeline; /* private to pipeline.c, which allocates it on first use */
    struct staging_ring ring;
    struct backup_store backup_store;
    struct ewma staging_speed;
    bool is_held;

    /* These describe the current call, and are cleared when the channel is acquired. */
    struct timeline *timeline; /* to fill in, or NULL */
    int64_t start_up_ns;       /* spent on starting CUDA and loading kernels */
};

/* Waits for the channel. Returns NULL, with `refusal` set, if CUDA cannot be used now. */
struct channel *channel_acquire(enum reason *refusal);

/* Returns NULL if the channel is not free at once. */
struct channel *channel_try_acquire(void);

void channel_release(struct channel *channel);

static inline void channel_assert_held(const struct channel *channel) {
    (void)channel;
    assert(channel->is_held);
}
