#pragma once

/* Each GPU works through these queues at the same time, and through each of them in order. */
enum queue {
    QUEUE_COMPUTE_0,
    QUEUE_COMPUTE_1,
    QUEUE_UPLOAD,
    QUEUE_DOWNLOAD,
    QUEUE_SHARED, /* uploads that every GPU of a team needs */
    QUEUE_COUNT,
    QUEUE_RELAY = QUEUE_COUNT, /* in no plan: fetches shared uploads for the GPU's peers */
    STREAM_COUNT
};

enum { COMPUTE_QUEUE_COUNT = QUEUE_UPLOAD };
