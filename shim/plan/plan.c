#include "shim/plan/plan.h"

#include <stdlib.h>

#include "core/util/arith.h"
#include "shim/plan/gemm_layout.h"
#include "shim/plan/schedules.h"

int64_t plan_extent(const struct call *call) {
    if (call_family(call) == FAMILY_SIDED)
        return sided_sides(call, call_operand_rect(call, OPERAND_C)).count;
    return gemm_streams_rows(call) ? call->m : call->n;
}

struct rect plan_gemm_rect(const struct call *call, struct span part) {
    return gemm_streams_rows(call) ? (struct rect){part, {0, call->n}}
                                   : (struct rect){{0, call->m}, part};
}

static bool finish(struct builder *builder, bool fits) {
    builder_free(builder);
    if (!fits || builder->failed)
        plan_free(builder->plan);
    return fits && !builder->failed;
}

bool plan_make(const struct call *call, struct share share, const struct plan_target *target,
               struct plan *plan) {
    *plan = (struct plan){0};
    struct builder builder = {.plan = plan,
                              .type = call->type,
                              .steps_left = target->max_steps,
                              .in_group = share.widest < plan_extent(call)};
    static __typeof__(&schedule_gemm)
        const schedules[] = {[FAMILY_GENERAL] = schedule_gemm,
                             [FAMILY_TRIANGULAR] = schedule_triangular,
                             [FAMILY_SIDED] = schedule_sided};
    return finish(&builder, target->cached.form
                                ? schedule_cached(&builder, call, target)
                                : schedules[call_family(call)](&builder, call, share, target));
}

bool plan_upload(enum element type, struct region region, struct plan *plan) {
    *plan = (struct plan){0};
    struct builder builder = {.plan = plan, .type = type, .steps_left = SIZE_MAX};
    struct ring_shape shape = ring_shape_for(region.rect, 1);
    struct ring ring;
    rings_create(&builder, &shape, 1, &ring);
    builder_upload(&builder, ring_take(&ring, region.rect), region);
    return finish(&builder, true);
}

bool plan_transfer(const struct call *call, enum queue queue, int64_t ld, struct plan *plan) {
    *plan = (struct plan){0};
    struct steps *steps = &plan->queues[queue];
    int64_t width = call->uplo ? NARROWEST_PANEL : call->n;
    steps->capacity = (size_t)(divide_up(call->n, width) * divide_up(call->m, PLAN_MAX_EDGE));
    steps->list = calloc(steps->capacity, sizeof *steps->list);
    for (int64_t j = 0; j < call->n && steps->list; j += width) {
        struct span cols = span_slice((struct span){0, call->n}, j, width);
        struct span rows =
            span_between(call->uplo == 'L' ? j : 0,
                         call->uplo == 'U' ? min64(span_end(cols), call->m) : call->m);
        for (int64_t i = 0; i < rows.count; i += PLAN_MAX_EDGE)
            steps->list[steps->count++].transfer = (struct transfer){
                {OPERAND_C, {span_slice(rows, i, PLAN_MAX_EDGE), cols}},
                {(j * ld + rows.start + i) * (int64_t)element_size(call->type), ld}};
    }
    return steps->list != NULL;
}

static int64_t elements_in(const struct steps *transfers) {
    int64_t elements = 0;
    for (size_t i = 0; i < transfers->count; i++)
        elements += rect_area(transfers->list[i].transfer.region.rect);
    return elements;
}

int64_t plan_bytes_up(const struct plan *plan, enum element type) {
    return (elements_in(&plan->queues[QUEUE_UPLOAD]) + elements_in(&plan->queues[QUEUE_SHARED])) *
           (int64_t)element_size(type);
}

void plan_free(struct plan *plan) {
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        free(plan->queues[i].list);
    *plan = (struct plan){0};
}

const struct step *plan_ready_step(const struct plan *plan, enum queue queue, size_t index,
                                   const size_t done[QUEUE_COUNT]) {
    const struct steps *steps = &plan->queues[queue];
    if (index == steps->count)
        return NULL;
    for (size_t other = 0; other < QUEUE_COUNT; other++)
        if (done[other] < steps->list[index].after[other])
            return NULL;
    return &steps->list[index];
}
