#pragma once

/* Each GPU works through these queues at the same time, and through each of them in order. */
enum queue { QUEUE_COMPUTE_0, QUEUE_COMPUTE_1, QUEUE_UPLOAD, QUEUE_DOWNLOAD, QUEUE_COUNT };

enum { COMPUTE_QUEUE_COUNT = QUEUE_UPLOAD };
