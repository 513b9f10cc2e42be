/*
 * Uploads one queue's steps to the GPUs that take them. A chunk is staged once, and keeps its slot
 * until all have it. If it is relayed, it crosses one GPU's link, and all copy it from that GPU.
 */
#pragma once

#include "shim/pipeline/executor.h"

struct upload {
    struct chunks chunks;
    enum queue queue;
    struct executor *receivers;
    size_t receiver_count;
    int64_t relay_slot_bytes; /* 0 if nothing is relayed */
};

/* Starts whatever can start, without waiting, and returns whether anything did. */
bool upload_advance(struct upload *upload);
