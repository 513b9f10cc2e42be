/* What one GPU copies and computes for its share of a call. Pure: nothing here touches a matrix. */
#pragma once

#include "core/call/piece.h"
#include "core/call/queue.h"
#include "shim/plan/machine.h"

/* No copy has more rows. A column then fits a staging slot, and every size fits cuBLAS's int. */
#define PLAN_MAX_EDGE ((int64_t)1 << 16)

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

/*
 * Each element of the share is downloaded once, when final, in an order that suits cpu_finish.
 * Plans for one target and the same `widest` have the same regions in their shared queues.
 */
struct plan {
    struct steps queues[QUEUE_COUNT];
    int64_t device_bytes, bytes_up;
    int64_t panel_width; /* the sides that each panel's buffer has room for, if an input is kept */
};

enum cached_form { CACHED_NONE, CACHED_DENSE, CACHED_CSR };

/* An input of a gemm or a sided call that is on the GPU already. Kernels give it no place. */
struct cached_input {
    enum cached_form form;
    enum operand operand;
    struct span outputs; /* the rows of C, or on the right its columns, that this GPU's part gives;
                            empty for all */
};

struct plan_target {
    int64_t memory;
    int64_t tile; /* 0 to choose */
    size_t max_steps;
    const struct machine *machine;
    struct cached_input cached;
};

/*
 * One GPU's part of plan_extent: columns or rows of C that depend on no others. Of a triangle, it
 * is that fraction of each panel.
 */
struct share {
    struct span part;
    int64_t widest; /* of the team's parts */
};

/* Streaming along columns copies C in longer runs, so it is also chosen in a close case. */
static inline bool gemm_streams_rows(const struct call *call) {
    return 2 * call->m > 3 * call->n;
}

int64_t plan_extent(const struct call *call);

/* What a part of the extent stands for in a gemm's C. */
struct rect plan_gemm_rect(const struct call *call, struct span part);

static inline struct share plan_whole(const struct call *call) {
    return (struct share){{0, plan_extent(call)}, plan_extent(call)};
}

/* Of a buffer on the GPU. cuBLAS's fastest kernels need aligned columns. */
int64_t plan_padded_rows(enum element type, int64_t rows);

void plan_free(struct plan *plan);

/* The queue's step at `index`, if there is one and the steps that are `done` let it start. */
const struct step *plan_ready_step(const struct plan *plan, enum queue queue, size_t index,
                                   const size_t done[QUEUE_COUNT]);
