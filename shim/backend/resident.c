#include "shim/backend/resident.h"

#include "core/os/pages.h"
#include "core/stats/cache_stats.h"
#include "core/util/clock.h"
#include "shim/backend/tiles.h"
#include "shim/cache/pin_cache.h"
#include "shim/cache/reserve.h"
#include "shim/model/predict.h"
#include "shim/pipeline/pipeline.h"
#include "shim/plan/planner.h"

/* The steps of making a resident copy share this state. */
struct copy_in_progress {
    struct attempt *attempt;
    struct device_group *group;
    enum operand operand;
    struct view view;
    struct resident *resident;
};

/*
 * DMA through an existing pin does not mark a page as written, so our pins are dropped first and
 * the program's rule the matrix out. A pin that is made later breaks the write guard.
 */
bool resident_protect(const struct attempt *attempt, const struct worker *worker) {
    struct reuse reuse = attempt->request.reuse;
    struct span bytes = view_addresses(call_operand_view(&attempt->call, reuse.operand));
    if (!pin_cache_drop(worker->channel, pages_within(bytes)) || !reuse_protect(reuse.id))
        return false;
    bool is_programs = program_has_pinned_any(worker, bytes);
    cache_stats_note(is_programs ? OBSTACLE_MEMORY : OBSTACLE_NONE);
    return !is_programs;
}

static bool can_be_split(const struct call *call) {
    return call->op == OP_GEMM;
}

static struct span columns_of(const struct copy_in_progress *copy, size_t member) {
    int64_t all = copy->view.cols, count = (int64_t)copy->group->division.count;
    return span_between(scale_up(all, (int64_t)member, count),
                        scale_up(all, (int64_t)member + 1, count));
}

/* Chooses the fewest GPUs that can hold the matrix, and makes the plans that upload it. */
static bool choose_members(const struct copy_in_progress *copy) {
    struct device_group *group = copy->group;
    int64_t most =
        can_be_split(group->call) ? min64((int64_t)group->machine.count, copy->view.cols) : 1;
    for (group->division.count = 1; (int64_t)group->division.count <= most;
         group->division.count++) {
        group_free_plans(group);
        if (!group_open(group))
            return false;
        bool fits = true;
        for (size_t i = 0; i < group->division.count && fits; i++) {
            struct region region = {copy->operand, {{0, copy->view.rows}, columns_of(copy, i)}};
            fits = plan_upload(copy->view.type, region, &group->plans[i]) &&
                   resident_part_could_fit(group->workers[i], group->plans[i].device_bytes,
                                           group_allowance(group, i));
        }
        if (fits)
            return true;
    }
    return false;
}

static bool allocate_part(const struct copy_in_progress *copy, size_t member) {
    struct worker *worker = copy->group->workers[member];
    const struct plan *plan = &copy->group->plans[member];
    struct resident *resident = copy->resident;
    cuda_pointer start;
    if (!evict_for_resident_part(worker, plan->device_bytes,
                                 group_allowance(copy->group, member)) ||
        !device_cache_allocate(worker, &resident->entry, plan->device_bytes, &start))
        return false;
    resident->columns[member] = columns_of(copy, member);
    resident->parts[member] =
        gpu_view(copy->view.type, start, copy->view.rows, resident->columns[member].count,
                 plan->queues[QUEUE_UPLOAD].list[0].transfer.place.ld);
    return true;
}

static bool upload(const struct copy_in_progress *copy, struct traffic *traffic) {
    struct device_group *group = copy->group;
    struct executor executors[MAX_GPUS];
    for (size_t i = 0; i < group->division.count; i++) {
        executors[i] = (struct executor){.plan = &group->plans[i],
                                         .gpu = &group->workers[i]->gpu,
                                         .arena = copy->resident->entry.buffers[i].start};
        executors[i].operands.views[copy->operand] = copy->view;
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

static struct resident *make_copy(struct copy_in_progress copy) {
    struct attempt *attempt = copy.attempt;
    struct device_group *group = copy.group;
    bool is_made = choose_members(&copy) && resident_protect(attempt, group->workers[0]) &&
                   (copy.resident = matrix_cache_add(group->channel, attempt->request.reuse.id));
    for (size_t i = 0; is_made && i < group->division.count; i++)
        is_made = allocate_part(&copy, i);
    is_made = is_made && upload(&copy, &attempt->stats.traffic);
    group_free_plans(group);
    if (is_made)
        return copy.resident;
    group_recover(group, &attempt->reason);
    if (copy.resident)
        device_cache_discard(group->channel, &copy.resident->entry);
    return NULL;
}

/* Makes the copy's GPUs the members. Returns false if this call may not use one of them. */
static bool use_gpus_of_copy(struct device_group *group, const struct resident *resident,
                             bool over_k) {
    size_t count = resident->entry.buffer_count;
    group->division = (struct division){.count = count, .over_k = over_k && count > 1};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        while (place < group->machine.count &&
               group->workers[place]->device != resident->entry.buffers[i].device)
            place++;
        if (place >= group->machine.count)
            return false;
        struct card card = group->machine.cards[place];
        struct worker *worker = group->workers[place];
        group->machine.cards[place] = group->machine.cards[i];
        group->workers[place] = group->workers[i];
        group->machine.cards[i] = card;
        group->workers[i] = worker;
        group->division.parts[i] = resident->columns[i];
    }
    return true;
}

bool resident_obtain(struct attempt *attempt, struct device_group *group) {
    const struct call *call = &attempt->call;
    enum operand operand = attempt->request.reuse.operand;
    struct resident *found = matrix_cache_get(group->channel, attempt->request.reuse.id),
                    *resident = found;
    if (!resident)
        resident = make_copy(
            (struct copy_in_progress){attempt, group, operand, reuse_view_of(call, operand), NULL});
    if (!resident)
        return false;
    group->resident = resident;
    group->cached = (struct cached_input){.form = CACHED_DENSE, .operand = operand};
    if ((resident->entry.buffer_count > 1 && !can_be_split(call)) ||
        !use_gpus_of_copy(group, resident, !call_sums_down_columns(call, operand)))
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
