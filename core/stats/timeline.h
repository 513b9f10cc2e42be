/* Records when each queue and the staging threads were busy during one call. */
#pragma once

#include "core/call/call.h"
#include "core/call/queue.h"

/* Each GPU has a track for each of its queues, and two for the staging threads' work for it. */
enum { TRACK_STAGING_IN = QUEUE_COUNT, TRACK_STAGING_OUT, TRACK_COUNT };

struct interval {
    int gpu, member; /* the GPU's index, and its position in the call's device group */
    int track;
    int64_t start_ns, end_ns;
    const char *name;
    int64_t m, n, k; /* of the step that it belongs to; 0 where that has no such size */
};

/* A timeline starts zeroed. Its owner frees `list`. */
struct timeline {
    struct interval *list;
    size_t count, capacity;
    int64_t left_out; /* intervals dropped at the size limit, or for lack of memory */
};

void timeline_add(struct timeline *timeline, struct interval interval);
