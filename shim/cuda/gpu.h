/*
 * One private context on one card, with its queues. Not thread-safe, and only to be used between
 * context_guard_begin and context_guard_end. A function that returns false has filled in `error`.
 */
#pragma once

#include "core/call/precision.h"
#include "core/call/queue.h"
#include "core/call/view.h"
#include "shim/cuda/codes.h"
#include "shim/cuda/error.h"

/* The most operations that may be unfinished in one queue. */
enum { GPU_QUEUE_DEPTH = 16 };

struct gpu_queue {
    cuda_stream stream;
    cuda_event events[GPU_QUEUE_DEPTH];
    size_t submitted, finished;
};

struct gpu {
    int index, card; /* the user's number for it, and the driver's */
    cuda_context context;
    struct gpu_queue queues[STREAM_COUNT];
    cublas_handle handles[COMPUTE_QUEUE_COUNT];
    /* Made on first need, for the first compute queue. */
    cusparse_handle sparse_handle;
    cusolver_handle solver_handle;
    cusolver_params solver_params;
    bool solver_is_open;
    unsigned native_math_mode;
    int64_t total_memory;
    struct gpu_error error;
};

/* `columns` runs of `column_bytes`: `pitch` apart on the device, `host_pitch` in pinned memory. */
struct gpu_copy {
    void *host;
    cuda_pointer device;
    size_t pitch, host_pitch, column_bytes, columns;
};

/* The calling thread's own CUDA state, kept aside while we use the thread. */
struct context_guard {
    cuda_context context;
    unsigned capture_mode;
};

static inline struct view gpu_view(enum element type, cuda_pointer start, int64_t rows,
                                   int64_t cols, int64_t ld) {
    return (struct view){pointer_to(start), rows, cols, ld, type, .memory = MEMORY_DEVICE};
}

/* cuBLAS takes device addresses as pointers. */
static inline struct matrix gpu_matrix(cuda_pointer start, int64_t ld) {
    return (struct matrix){pointer_to(start), ld};
}

bool context_guard_begin(struct context_guard *guard);
void context_guard_end(struct context_guard *guard);

/* Whether a variable makes cuBLAS's default mode round to TF32, or emulate. */
bool gpu_default_math_is_altered(void);

/* After card_describe. Each makes whatever an earlier attempt left unmade. */
bool gpu_open(struct gpu *gpu);
bool gpu_open_group_queues(struct gpu *gpu);

/* Lets it read the peer's memory. Once for each pair; a refusal is no error. */
bool gpu_connect(struct gpu *gpu, const struct gpu *peer);

/* Clears the error and the queues' counts. The queues must be idle. */
void gpu_reset(struct gpu *gpu);

/* For the kernels that follow. Emulation that this cuBLAS lacks falls back on native. */
bool gpu_set_precision(struct gpu *gpu, enum precision precision, enum element type);

bool gpu_available_memory(struct gpu *gpu, int64_t *bytes);
bool gpu_allocate(struct gpu *gpu, int64_t bytes, cuda_pointer *pointer);
bool gpu_release(struct gpu *gpu, cuda_pointer pointer);

/* For memory that the call in hand does not use, so that a failure is no fault of that call. */
void gpu_release_quietly(cuda_context context, cuda_pointer pointer);

/* For every GPU, and for good. */
bool gpu_pin(struct gpu *gpu, void *host, size_t bytes);

/* Each of these submits one operation. A peer's `source` is packed. A call is in device memory. */
bool gpu_copy(struct gpu *gpu, enum queue queue, const struct gpu_copy *copy);
bool gpu_copy_from_peer(struct gpu *gpu, enum queue queue, const struct gpu_copy *copy,
                        const struct gpu *peer, cuda_pointer source);
bool gpu_launch(struct gpu *gpu, enum queue queue, const struct call *call);

/* The queue's later operations wait for the other's unfinished one at `position`. */
bool gpu_queue_after(struct gpu *gpu, enum queue queue, enum queue other, size_t position);

/* For this folder: before any call in its context, and after submitting an operation. */
bool gpu_enter(struct gpu *gpu);
bool context_enter(cuda_context context); /* records no error */
bool gpu_mark_submitted(struct gpu *gpu, struct gpu_queue *queue);

static inline bool gpu_is_busy(const struct gpu *gpu, enum queue queue) {
    return gpu->queues[queue].finished < gpu->queues[queue].submitted;
}

/* Brings the queue's `finished` up to date, without waiting. */
bool gpu_poll(struct gpu *gpu, enum queue queue);

/* Waits for every queue, even after one has failed. */
bool gpu_drain(struct gpu *gpu);
