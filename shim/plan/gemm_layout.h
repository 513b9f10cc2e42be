/*
 * The shape of a gemm schedule.
 *
 * One input, normally A, is "kept" on the GPU while the other is "swept" past it. While the kept
 * one arrives, rank-k steps work on the "head", the first columns of C, so that the GPU need not
 * wait for all of it. The rest of C, the "tail", then takes one full-depth kernel for each panel.
 *
 * The swept input's slabs are often short runs, which copy slowly. Where the GPU would wait for the
 * link anyway, the head's part of it goes up in one piece.
 *
 * When memory is short, the kept input goes in blocks and the other is swept once for each. When k
 * is very long there is no tail: C goes in blocks that are all head, and both inputs stream.
 *
 * A team shares the kept input, and divides the swept one.
 */
#pragma once

#include "shim/plan/builder.h"

struct gemm_roles {
    const struct call *call;
    enum operand stationary_input, streamed_input;
    int64_t stationary, streamed; /* the widest share's extent along each input's side of C */
    struct rect both_inputs;      /* if A and B are one matrix that stays on the GPU; else empty */
};

struct gemm_layout {
    int64_t stationary_block, streamed_block;
    int64_t head;         /* at most streamed_block */
    int64_t panel;        /* width of one step of the tail */
    int64_t last_panel;   /* the least that it narrows to */
    int64_t depth;        /* k of one step of the head */
    int64_t look_ahead;   /* bytes to spare for more tail buffers */
    bool head_goes_whole; /* its part of the swept input goes up first, and not in slabs */
};

enum gemm_ring { STATIONARY_IN, HEAD_IN, HEAD_OUT, TAIL_IN, TAIL_OUT, GEMM_RING_COUNT };

static inline bool gemm_has_tail(const struct gemm_layout *layout) {
    return layout->head < layout->streamed_block;
}

struct gemm_roles gemm_roles_of(const struct call *call, int64_t streamed, int64_t memory);

/* The part of an input for `along` its side of C and `depth` of k, and the part of C itself. */
struct rect gemm_input_rect(const struct gemm_roles *roles, enum operand input, struct span along,
                            struct span depth);
struct rect gemm_output_rect(const struct gemm_roles *roles, struct span stationary,
                             struct span streamed);

void gemm_ring_shapes(const struct gemm_roles *roles, const struct gemm_layout *layout,
                      struct ring_shape shapes[GEMM_RING_COUNT]);

/* The layout with the least estimated time among those that fit. */
bool gemm_choose_layout(const struct gemm_roles *roles, const struct plan_target *target,
                        struct gemm_layout *layout);
