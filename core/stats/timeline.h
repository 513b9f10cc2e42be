/* When each part of the machine was busy during one call. */
#pragma once

#include "core/call/call.h"
#include "core/call/queue.h"

/* A GPU's queues, and then the staging threads' work for it. */
enum { TRACK_STAGING_IN = QUEUE_COUNT, TRACK_STAGING_OUT, TRACK_COUNT };

struct interval {
    int gpu, member; /* the GPU's index, and its place in the call's team */
    int track;
    int64_t start_ns, end_ns;
    const char *name;
    int64_t m, n, k; /* of the step that it belongs to; 0 where that has no such size */
};

/* Zeroed to start with. The owner frees `list`. */
struct timeline {
    struct interval *list;
    size_t count, capacity;
    int64_t left_out; /* for lack of room */
};

void timeline_add(struct timeline *timeline, struct interval interval);
