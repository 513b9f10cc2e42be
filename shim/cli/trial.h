/* Calls that the command makes up, to look at or to run on one route or the other. */
#pragma once

#include "shim/backend/device_group.h"
#include "shim/cpu/library.h"

/* Lower, on the left, not transposed, with beta = 0. Its matrices are distinct, but not there. */
struct call trial_call(enum operation op, enum element type, int64_t m, int64_t n, int64_t k);

/* A square one with random, well-conditioned matrices. Ends the command if memory is short. */
struct call trial_new(enum operation op, enum element type, int64_t order);
void trial_free(const struct call *call);

/* The one that a program with no BLAS of its own would get. */
struct cpu_library trial_library(const struct call *call);

/* Each returns the seconds taken. If the GPUs fail, that is negative and `failure` is set. */
double trial_on_cpu(const struct call *call);
double trial_on_gpus(const struct call *call, enum reason *failure);

/* The group is only for reading and for drafting plans. It points to the other two members. */
struct trial_gpus {
    struct call call;
    struct gpu_settings settings;
    struct device_group group;
};

/* Chooses the GPUs for a call, without opening any. Returns NULL, or why there are none. */
const char *trial_gather(const struct call *call, struct trial_gpus *gpus);

size_t trial_real_count(const struct call *call, enum operand operand);

/* Starts CUDA. Returns 0 if there is no usable GPU. */
int trial_count_gpus(void);

/* Calls sparse_load or solver_load with the channel. */
const char *trial_load(const char *(*load)(struct channel *channel));
