/* The GPUs that this process knows, with what every channel shares: context, speeds and health. */
#pragma once

#include "core/os/ranks.h"
#include "shim/cuda/card.h"
#include "shim/runtime/channel.h"
#include "shim/runtime/gpu_settings.h"

/* What can be cached in device memory, in the order in which it is evicted. */
enum entry_kind { ENTRY_MATRIX, ENTRY_CSR, ENTRY_KIND_COUNT };

/* One entry of the `gpus` setting. A repeated index is another device on the same card. */
struct device {
    int index, occurrence;
    cuda_context context; /* NULL until a worker has opened it */
    int64_t cached_bytes[ENTRY_KIND_COUNT];

    struct card_rating rating;
    struct ewma kernels[BLAS_OPERATION_COUNT][TYPE_COUNT], link;

    uint64_t bit;                        /* stands for it in the masks; 0 once those are full */
    uint64_t compared, peers, connected; /* masks of other devices */

    int failures, failed_opens;
    int64_t next_open_ns; /* after a failed opening, it is left alone until then */
    bool dropped;         /* for good */
    bool ran_short;       /* of memory, in its latest call */
    struct device *next;
};

/* Starts CUDA on first use. Returns the number of GPUs, with `problem` set if that is 0. */
int devices_count(struct channel *channel, const char **problem);

/* What `gpus = all` stands for in this rank, once the GPUs have been counted. */
struct gpu_share devices_share(const struct channel *channel);

/* Whether the settings name a GPU beyond the `visible` ones. */
bool devices_lack_one(const struct gpu_settings *settings, int visible);

/* The device at that position of the settings' list. Returns NULL if memory is short. */
struct device *device_at(const struct channel *channel, const struct gpu_settings *settings,
                         size_t position);
