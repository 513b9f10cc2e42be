/*
 * A plan lists the copies and kernels that one GPU runs for its share of a call. Planning makes no
 * CUDA call and touches no matrix.
 */
#pragma once

#include "core/call/piece.h"
#include "core/call/queue.h"
#include "shim/plan/machine.h"

/* No copy has more rows than this, so a column fits a staging slot and sizes fit cuBLAS's int. */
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
 * Each element of the share is downloaded once, when it is final, in an order that lets cpu_finish
 * take over after a fault. Plans made for the same target and the same `widest` have the same
 * regions in their shared queues.
 */
struct plan {
    struct steps queues[QUEUE_COUNT];
    int64_t device_bytes, bytes_up;
    int64_t panel_width; /* right-hand sides that a panel's buffer holds, if an input is cached */
};

enum cached_form { CACHED_NONE, CACHED_DENSE, CACHED_CSR };

/* An input of a gemm or a sided call that is on the GPU already. Kernels have no `place` for it. */
struct cached_input {
    enum cached_form form;
    enum operand operand;
    /* The rows of C, or on the right its columns, that this GPU computes. Empty means all. */
    struct span outputs;
};

struct plan_target {
    int64_t memory;
    int64_t tile; /* 0 to choose */
    size_t max_steps;
    const struct machine *machine;
    struct cached_input cached;
};

/*
 * One GPU's part of plan_extent: columns or rows of C that depend on no others. If C is triangular,
 * the GPU gets the same fraction of each panel.
 */
struct share {
    struct span part;
    int64_t widest; /* the largest part in the device group */
};

/* Panels of columns copy in longer runs, so rows are streamed only if m is well above n. */
static inline bool gemm_streams_rows(const struct call *call) {
    return 2 * call->m > 3 * call->n;
}

/* Returns the length of the dimension of C that is divided among GPUs. */
int64_t plan_extent(const struct call *call);

/* Returns the part of a gemm's C that corresponds to a part of plan_extent. */
struct rect plan_gemm_rect(const struct call *call, struct span part);

static inline struct share plan_whole(const struct call *call) {
    return (struct share){{0, plan_extent(call)}, plan_extent(call)};
}

/* Returns a device buffer's leading dimension. cuBLAS's fastest kernels need aligned columns. */
int64_t plan_padded_rows(enum element type, int64_t rows);

void plan_free(struct plan *plan);

/* Returns the queue's step at `index`, or NULL if there is none or it must still wait. */
const struct step *plan_ready_step(const struct plan *plan, enum queue queue, size_t index,
                                   const size_t done[QUEUE_COUNT]);
