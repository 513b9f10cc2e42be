#include "shim/backend/resident.h"

#include "core/os/pages.h"
#include "core/stats/cache_stats.h"
#include "core/util/clock.h"
#include "shim/backend/tiles.h"
#include "shim/cache/evict.h"
#include "shim/cache/pin_cache.h"
#include "shim/model/predict.h"
#include "shim/pipeline/pipeline.h"
#include "shim/plan/planner.h"

/* A copy that is being made. */
struct making {
    struct attempt *attempt;
    struct device_group *group;
    enum operand operand;
    struct view view;
    struct resident *resident;
};

/* Writes through a pin leave no mark. One that is made later breaks the seal as it is made. */
bool resident_protect(const struct attempt *attempt, const struct worker *worker) {
    struct reuse reuse = attempt->request.reuse;
    struct span bytes = view_addresses(call_operand_view(&attempt->call, reuse.operand));
    pins_drop(worker->channel, pages_within(bytes));
    if (!reuse_protect(reuse.id))
        return false;
    bool is_programs = pins_belong_to_program(worker, bytes);
    cache_stats_note(is_programs ? OBSTACLE_MEMORY : OBSTACLE_NONE);
    return !is_programs;
}

static bool can_be_split(const struct call *call) {
    return call->op == OP_GEMM;
}

static struct span columns_of(const struct making *making, size_t member) {
    int64_t all = making->view.cols, count = (int64_t)making->group->division.count;
    return span_between(scale_up(all, (int64_t)member, count),
                        scale_up(all, (int64_t)member + 1, count));
}

/* The fewest GPUs that can hold it, with the plans that upload it. */
static bool choose_members(const struct making *making) {
    struct device_group *group = making->group;
    int64_t most =
        can_be_split(group->call) ? min64((int64_t)group->machine.count, making->view.cols) : 1;
    for (group->division.count = 1; (int64_t)group->division.count <= most;
         group->division.count++) {
        group_free_plans(group);
        if (!group_open(group))
            return false;
        bool fits = true;
        for (size_t i = 0; i < group->division.count && fits; i++) {
            struct region region = {making->operand,
                                    {{0, making->view.rows}, columns_of(making, i)}};
            fits = plan_upload(making->view.type, region, &group->plans[i]) &&
                   resident_part_could_fit(group->workers[i], group->plans[i].device_bytes,
                                           group_allowance(group, i));
        }
        if (fits)
            return true;
    }
    return false;
}

static bool allocate_part(const struct making *making, size_t member) {
    struct worker *worker = making->group->workers[member];
    const struct plan *plan = &making->group->plans[member];
    struct resident_part part = {worker->device, columns_of(making, member), 0,
                                 plan->queues[QUEUE_UPLOAD].list[0].transfer.place.ld,
                                 plan->device_bytes};
    return evict_for_resident_part(worker, making->resident, part.bytes,
                                   group_allowance(making->group, member)) &&
           resident_add_part(worker, making->resident, part);
}

static bool upload(const struct making *making, struct traffic *traffic) {
    struct device_group *group = making->group;
    struct executor executors[MAX_GPUS];
    for (size_t i = 0; i < group->division.count; i++) {
        executors[i] = (struct executor){.plan = &group->plans[i],
                                         .gpu = &group->workers[i]->gpu,
                                         .arena = making->resident->parts[i].start};
        executors[i].operands.views[making->operand] = making->view;
    }
    pipeline_execute(group->channel, executors, group->division.count, 0, traffic,
                     &(struct utilisation){0});
    bool is_whole = true;
    for (size_t i = 0; i < group->division.count; i++)
        is_whole &= executor_is_alive(&executors[i]) && !executor_has_steps_left(&executors[i]);
    for (size_t i = 0; i < group->division.count && is_whole; i++)
        gpu_reset(executors[i].gpu);
    return is_whole;
}

static struct resident *make_copy(struct making making) {
    struct attempt *attempt = making.attempt;
    struct device_group *group = making.group;
    bool is_made = choose_members(&making) && resident_protect(attempt, group->workers[0]) &&
                   (making.resident = resident_new(group->channel, attempt->request.reuse.id));
    for (size_t i = 0; is_made && i < group->division.count; i++)
        is_made = allocate_part(&making, i);
    is_made = is_made && upload(&making, &attempt->stats.traffic);
    group_free_plans(group);
    if (is_made)
        return making.resident;
    group_recover(group, &attempt->reason);
    if (making.resident)
        resident_free(making.resident);
    return NULL;
}

/* Puts the copy's GPUs first. False if this call may not use one of them. */
static bool follow_copy(struct device_group *group, const struct resident *resident, bool over_k) {
    group->division =
        (struct division){.count = resident->count, .over_k = over_k && resident->count > 1};
    for (size_t i = 0; i < resident->count; i++) {
        size_t place = i;
        while (place < group->machine.count &&
               group->workers[place]->device != resident->parts[i].device)
            place++;
        if (place >= group->machine.count)
            return false;
        struct card card = group->machine.cards[place];
        struct worker *worker = group->workers[place];
        group->machine.cards[place] = group->machine.cards[i];
        group->workers[place] = group->workers[i];
        group->machine.cards[i] = card;
        group->workers[i] = worker;
        group->division.parts[i] = resident->parts[i].columns;
    }
    group->resident = resident;
    return true;
}

bool resident_obtain(struct attempt *attempt, struct device_group *group) {
    const struct call *call = &attempt->call;
    enum operand operand = attempt->request.reuse.operand;
    const struct resident *found = resident_find(group->channel, attempt->request.reuse.id),
                          *resident = found;
    if (!resident)
        resident =
            make_copy((struct making){attempt, group, operand, reuse_view_of(call, operand), NULL});
    group->cached = (struct cached_input){.form = CACHED_DENSE, .operand = operand};
    if (!resident || (resident->count > 1 && !can_be_split(call)) ||
        !follow_copy(group, resident, !call_sums_down_columns(call, operand)))
        return false;
    attempt->resident = found ? RESIDENT_FOUND : RESIDENT_MADE;
    return true;
}

static bool supports(const struct attempt *attempt) {
    return attempt->request.reuse.id && !call_is_lapack(&attempt->call);
}

static enum status run(struct attempt *attempt, struct device_group *group) {
    if (!resident_obtain(attempt, group) || !group_prepare(group, &attempt->reason)) {
        attempt->resident = RESIDENT_UNUSED;
        return STATUS_DECLINED;
    }
    attempt->stats.predicted_ns = ns_of(
        predict_seconds(&attempt->call, &group->machine, with_resident(group->cached.operand)));
    return tiles_execute(attempt, group, NULL);
}

const struct backend resident_backend = {supports, run, .stages_inputs = false};
