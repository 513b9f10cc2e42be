/*
 * One private context on one card, with its queues. Not thread-safe, and only to be used between
 * gpu_visit_begin and gpu_visit_end. A function that returns false has filled in `error`.
 */
#pragma once

#include "core/call.h"
#include "core/precision.h"
#include "core/queue.h"
#include "shim/cuda/api.h"

/* The most operations that may be unfinished in one queue. */
enum { GPU_QUEUE_DEPTH = 16 };

struct gpu_queue {
    cuda_stream stream;
    cuda_event events[GPU_QUEUE_DEPTH];
    size_t submitted, finished;
};

/* The first failure since gpu_reset. */
struct gpu_error {
    bool happened, out_of_memory;
    char text[128];
};

struct gpu {
    int index;
    cuda_context context;
    struct gpu_queue queues[QUEUE_COUNT];
    cublas_handle handles[COMPUTE_QUEUE_COUNT];
    unsigned native_math_mode;
    int64_t total_memory;
    struct gpu_error error;
};

/* `columns` runs of `column_bytes`: packed in pinned host memory, `pitch` apart on the device. */
struct gpu_copy {
    void *host;
    cuda_pointer device;
    size_t pitch, column_bytes, columns;
};

/* The calling thread's own CUDA state, kept aside while we use the thread. */
struct gpu_visit {
    cuda_context context;
    unsigned capture_mode;
};

/* cuBLAS takes device addresses as pointers. */
static inline struct matrix gpu_matrix(cuda_pointer start, int64_t ld) {
    return (struct matrix){(void *)start, ld}; // NOLINT(performance-no-int-to-ptr)
}

bool gpu_visit_begin(struct gpu_visit *visit);
void gpu_visit_end(struct gpu_visit *visit);

/* Makes whatever an earlier attempt left unmade. */
bool gpu_open(struct gpu *gpu);

/* Clears the error and the queues' counts. The queues must be idle. */
void gpu_reset(struct gpu *gpu);

/* For the kernels that follow. Emulation that this cuBLAS lacks falls back on native. */
bool gpu_set_precision(struct gpu *gpu, enum precision precision, enum element type);

bool gpu_free_memory(struct gpu *gpu, int64_t *bytes);
bool gpu_allocate(struct gpu *gpu, int64_t bytes, cuda_pointer *pointer);
bool gpu_release(struct gpu *gpu, cuda_pointer pointer);

/* For every GPU, and for good. */
bool gpu_pin(struct gpu *gpu, void *host, size_t bytes);

/* Each of these submits one operation. The call's matrices are in device memory. */
bool gpu_copy(struct gpu *gpu, enum queue queue, const struct gpu_copy *copy);
bool gpu_launch(struct gpu *gpu, enum queue queue, const struct call *call);

/* Brings the queue's `finished` up to date, without waiting. */
bool gpu_poll(struct gpu *gpu, enum queue queue);

/* Waits for every queue, even after one has failed. */
bool gpu_drain(struct gpu *gpu);
