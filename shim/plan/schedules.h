/* The order of work for each operation. False if none fits the target's memory. */
#pragma once

#include "shim/plan/builder.h"

enum {
    NARROWEST_PANEL = 256, /* cuBLAS falls well short of its speed on narrower ones */
    FEWEST_PANELS = 4,     /* with fewer, copies and kernels hardly overlap */
};

/* A panel of rows is a short run in each column. Runs under a page copy at half the speed. */
static inline int64_t long_run(enum element type) {
    return 4096 / (int64_t)element_size(type);
}

/* The panel width for a triangle of this order: the tile if one is set. */
static inline int64_t triangle_panel(enum element type, int64_t order, int64_t tile) {
    return tile ? tile
                : min64(round_up(divide_up(order, FEWEST_PANELS), NARROWEST_PANEL), long_run(type));
}

/* Independent panels alternate, so that one fills the card while the other winds down. */
static inline enum queue other_compute_queue(enum queue queue) {
    return queue == QUEUE_COMPUTE_0 ? QUEUE_COMPUTE_1 : QUEUE_COMPUTE_0;
}

bool schedule_triangular(struct builder *builder, const struct call *call, struct rect share,
                         const struct plan_target *target);
bool schedule_gemm(struct builder *builder, const struct call *call, struct rect share,
                   const struct plan_target *target);
bool schedule_sided(struct builder *builder, const struct call *call, struct rect share,
                    const struct plan_target *target);
