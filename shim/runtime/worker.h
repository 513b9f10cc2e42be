/* A worker is one channel's share of one device: its streams, its library handles and its arena. */
#pragma once

#include "shim/runtime/devices.h"

enum { MAX_FAILURES = 3 }; /* of a device, before it is dropped */

struct worker {
    struct channel *channel;
    struct device *device;
    struct gpu gpu;
    struct arena arena;
    bool described, opened;
    struct worker *next;
};

/*
 * The worker for that position of the settings' list, ready for a new call but perhaps not open.
 * Returns NULL, with `failure` set, if the device is unusable for now.
 */
struct worker *worker_find(struct channel *channel, const struct gpu_settings *settings,
                           size_t position, enum reason *failure);

/* Opens, all at once, those that are not open yet. Any that fails has its error set. */
void workers_open(struct worker *const *workers, size_t count, int threads);

/* Whether a copy between the two is faster than one from the host. */
bool workers_are_peers(const struct worker *worker, const struct worker *other);

/* Lets two close, open workers read each other. If that is refused, they are no longer close. */
bool workers_connect(struct worker *worker, struct worker *other);

/* After an error, this drains the queues, warns once, and decides whether to drop the device. */
enum reason worker_recover(struct worker *worker);

void workers_release_arenas(struct channel *channel);
