/* The GPUs that this process knows, and their health. Only for the holder of the gate. */
#pragma once

#include "core/os/ranks.h"
#include "core/stats/reason.h"
#include "core/util/ewma.h"
#include "shim/cuda/card.h"
#include "shim/runtime/gpu_settings.h"

enum { MAX_FAILURES = 3 };

/* One entry of the `gpus` list. A repeated index is another device on the same card. */
struct device {
    struct gpu gpu;
    struct arena arena;
    int64_t sparse_bytes, resident_bytes; /* kept beside the arena */
    struct card_rating rating;
    struct ewma kernels[BLAS_OPERATION_COUNT][TYPE_COUNT], link;
    int occurrence;
    uint64_t bit;                        /* stands for it in the masks; 0 once those are full */
    uint64_t compared, close, connected; /* other devices */
    int failures, failed_opens;
    int64_t next_open_ns;
    bool described, opened, dropped;
    bool ran_short; /* of memory, in its latest call */
    struct device *next;
};

/* Starts CUDA on first use. Returns the number of GPUs, with `problem` set if that is 0. */
int devices_count(const char **problem);

/* What `gpus = all` stands for in this rank, once they have been counted. */
struct gpu_share devices_share(void);

/* Whether the options name a GPU beyond the `visible` ones. */
bool devices_lack_one(const struct gpu_settings *settings, int visible);

/* The list's device at `position`. NULL, with `failure` set, if it is unusable for now. */
struct device *device_find(const struct gpu_settings *settings, size_t position,
                           enum reason *failure);

/* Opens those that are not open yet, all at once. Any that fails has its error set. */
void devices_open(struct device *const *devices, size_t count, int threads);

/* Whether a copy between the two beats one from the host. */
bool devices_are_close(struct device *device, const struct device *other);

/* For close ones that are open. If that is refused, they no longer count as close. */
bool devices_connect(struct device *device, struct device *other);

/* After an error: quiets the device, warns once, and decides whether to try it again. */
enum reason device_recover(struct device *device);

/* Frees every arena. */
void devices_release_buffers(void);
