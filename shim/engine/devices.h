/* The GPUs that this process has opened, and their health. Only for the holder of the gate. */
#pragma once

#include "shim/engine/engine.h"

/* One entry of the `gpus` list. A repeated index is another device on the same card. */
struct device {
    struct gpu gpu;
    struct arena arena;
    int occurrence;
    int failures, failed_opens;
    int64_t next_open_ns;
    bool ready, dropped, warned;
    struct device *next;
};

/* Starts CUDA on first use. Returns the number of GPUs, with `problem` set if that is 0. */
int devices_count(const char **problem);

/* The list's device at `position`, opened. NULL, with `failure` set, if it is unusable for now. */
struct device *device_acquire(struct gpu_list list, size_t position, int threads,
                              enum reason *failure);

/* After an error: quiets the device, warns once, and decides whether to try it again. */
enum reason device_recover(struct device *device);
