/* What one GPU copies and computes for its share of a call. Pure: nothing here touches a matrix. */
#pragma once

#include "core/piece.h"
#include "core/queue.h"

/* No copy has more rows. A column then fits a staging slot, and every size fits cuBLAS's int. */
#define PLAN_LONGEST_EDGE ((int64_t)1 << 16)

/* Where a matrix starts in the GPU's arena, in bytes, and its leading dimension there. */
struct place {
    int64_t offset, ld;
};

struct transfer {
    struct region region;
    struct place place;
};

struct kernel {
    struct call call; /* its own matrices are to be replaced by `places` */
    struct place places[OPERAND_COUNT];
};

struct step {
    size_t after[QUEUE_COUNT]; /* how many steps of each queue must have finished first */
    union {
        struct transfer transfer;
        struct kernel kernel;
    };
};

struct steps {
    struct step *list;
    size_t count, capacity;
};

/* Each element of the share is downloaded once, when final, in an order that suits cpu_finish. */
struct plan {
    struct steps queues[QUEUE_COUNT];
    int64_t device_bytes;
};

/* The rates only steer the order of work; any values give a correct plan. */
struct plan_target {
    int64_t memory;
    int64_t tile; /* 0 to choose */
    size_t most_steps;
    double flops, link_bytes_per_second;
};

/* How many of `devices` the call has work for. */
size_t plan_share_count(const struct call *call, int64_t tile, size_t devices);

/* A part of C that depends on no other share. */
struct rect plan_share(const struct call *call, size_t index, size_t count);

/* False if no plan fits the target. */
bool plan_make(const struct call *call, struct rect share, const struct plan_target *target,
               struct plan *plan);
void plan_free(struct plan *plan);
