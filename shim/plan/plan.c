#include "shim/plan/plan.h"

#include <stdlib.h>

#include "core/arith.h"
#include "shim/plan/builder.h"
#include "shim/plan/schedules.h"

static bool shares_are_columns(const struct call *call) {
    return call->op == OP_TRSM ? call->side == 'L' : call->n >= call->m;
}

static int64_t shared_extent(const struct call *call) {
    return shares_are_columns(call) ? call->n : call->m;
}

size_t plan_share_count(const struct call *call, int64_t tile, size_t devices) {
    int64_t panels = divide_up(shared_extent(call), tile ? tile : NARROWEST_PANEL);
    return (size_t)min64(panels, (int64_t)devices);
}

struct rect plan_share(const struct call *call, size_t index, size_t count) {
    int64_t each = shared_extent(call) / (int64_t)count;
    int64_t longer = shared_extent(call) % (int64_t)count, i = (int64_t)index;
    struct span part = {i * each + min64(i, longer), each + (i < longer)};
    if (shares_are_columns(call))
        return (struct rect){{0, call->m}, part};
    return (struct rect){part, {0, call->n}};
}

bool plan_make(const struct call *call, struct rect share, const struct plan_target *target,
               struct plan *plan) {
    *plan = (struct plan){0};
    struct builder builder = {.plan = plan, .type = call->type, .steps_left = target->most_steps};
    bool fits = call->op == OP_GEMM ? schedule_gemm(&builder, call, share, target)
                                    : schedule_trsm(&builder, call, share, target);
    builder_free(&builder);
    if (!fits || builder.failed)
        plan_free(plan);
    return fits && !builder.failed;
}

void plan_free(struct plan *plan) {
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        free(plan->queues[i].list);
    *plan = (struct plan){0};
}
