#include "shim/plan/plan.h"

#include <stdlib.h>

#include "core/arith.h"
#include "shim/plan/builder.h"
#include "shim/plan/schedules.h"

static bool shares_are_columns(const struct call *call) {
    return call_family(call) == FAMILY_SIDED ? call->side == 'L' : call->n >= call->m;
}

static int64_t shared_extent(const struct call *call) {
    return shares_are_columns(call) ? call->n : call->m;
}

size_t plan_share_count(const struct call *call, int64_t tile, size_t devices) {
    int64_t panels = divide_up(shared_extent(call), tile ? tile : NARROWEST_PANEL);
    return (size_t)min64(panels, (int64_t)devices);
}

/* How many of a lower triangle's first columns hold `part` in `parts` of its area. */
static int64_t columns_holding(int64_t n, size_t part, size_t parts) {
    double rest = (double)n * (double)n * (double)(parts - part) / (double)parts;
    int64_t left = 0;
    for (int64_t bit = (int64_t)1 << 62; bit; bit /= 2)
        if ((double)(left + bit) * (double)(left + bit) <= rest)
            left += bit;
    /* At least a column each. */
    return clamp64(n - left, (int64_t)part, n - (int64_t)(parts - part));
}

static int64_t share_start(const struct call *call, size_t index, size_t count) {
    int64_t extent = shared_extent(call), i = (int64_t)index;
    if (call_family(call) != FAMILY_TRIANGULAR)
        return i * (extent / (int64_t)count) + min64(i, extent % (int64_t)count);
    return call->uplo == 'L' ? columns_holding(extent, index, count)
                             : extent - columns_holding(extent, count - index, count);
}

struct rect plan_share(const struct call *call, size_t index, size_t count) {
    struct span part =
        span_between(share_start(call, index, count), share_start(call, index + 1, count));
    if (shares_are_columns(call))
        return (struct rect){{0, call->m}, part};
    return (struct rect){part, {0, call->n}};
}

bool plan_make(const struct call *call, struct rect share, const struct plan_target *target,
               struct plan *plan) {
    *plan = (struct plan){0};
    struct builder builder = {.plan = plan, .type = call->type, .steps_left = target->most_steps};
    static __typeof__(&schedule_gemm)
        const schedules[] = {[FAMILY_GENERAL] = schedule_gemm,
                             [FAMILY_TRIANGULAR] = schedule_triangular,
                             [FAMILY_SIDED] = schedule_sided};
    bool fits = schedules[call_family(call)](&builder, call, share, target);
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
