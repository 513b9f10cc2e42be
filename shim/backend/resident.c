#include "shim/backend/resident.h"

#include "core/os/pages.h"
#include "core/stats/cache_stats.h"
#include "core/util/clock.h"
#include "shim/backend/tiles.h"
#include "shim/cache/evict.h"
#include "shim/cache/pin_cache.h"
#include "shim/model/resident_time.h"
#include "shim/pipeline/pipeline.h"

struct making {
    const struct call *call;
    const struct engine_options *options;
    struct team *team;
    struct rect rect;
    struct resident *resident;
};

/* Writes through a pin leave no mark. One that is made later breaks the seal as it is made. */
bool resident_seal(struct gpu *gpu, const struct call *call, const struct engine_options *options) {
    struct span bytes = call_operand_addresses(call, options->habit.operand);
    pins_drop(pages_within(bytes));
    if (!habits_seal(options->habit.id))
        return false;
    bool is_programs = pins_belong_to_program(gpu, bytes);
    reuse_note(is_programs ? OBSTACLE_MEMORY : OBSTACLE_NONE);
    return !is_programs;
}

static bool can_be_split(const struct call *call) {
    return call->op == OP_GEMM;
}

static struct span columns_of(const struct making *making, size_t member) {
    int64_t all = making->rect.cols.count, count = (int64_t)making->team->division.count;
    return span_between(scale_up(all, (int64_t)member, count),
                        scale_up(all, (int64_t)member + 1, count));
}

/* The fewest GPUs that can hold it, with the plans that upload it. */
static bool choose_members(const struct making *making) {
    struct team *team = making->team;
    int64_t most = can_be_split(making->call)
                       ? min64((int64_t)team->machine.count, making->rect.cols.count)
                       : 1;
    for (team->division.count = 1; (int64_t)team->division.count <= most; team->division.count++) {
        team_free_plans(team);
        if (!team_open(team, making->call, making->options))
            return false;
        bool fits = true;
        for (size_t i = 0; i < team->division.count && fits; i++) {
            struct region region = {making->options->habit.operand,
                                    {making->rect.rows, columns_of(making, i)}};
            fits = plan_upload(making->call->type, region, &team->plans[i]) &&
                   room_could_hold_part(team->devices[i], team->plans[i].device_bytes,
                                        team_allowance(team, i, making->options));
        }
        if (fits)
            return true;
    }
    return false;
}

static bool allocate_part(const struct making *making, size_t member) {
    struct device *device = making->team->devices[member];
    const struct plan *plan = &making->team->plans[member];
    struct resident_part part = {device, columns_of(making, member), 0,
                                 plan->queues[QUEUE_UPLOAD].list[0].transfer.place.ld,
                                 plan->device_bytes};
    return room_for_part(device, making->resident, part.bytes,
                         team_allowance(making->team, member, making->options)) &&
           resident_add_part(making->resident, part);
}

/* Both triangles go up, so that one copy serves both of an LU's factors. */
static bool upload(const struct making *making, struct traffic *traffic) {
    struct team *team = making->team;
    struct run runs[MOST_GPUS];
    for (size_t i = 0; i < team->division.count; i++) {
        runs[i] = (struct run){.call = *making->call,
                               .plan = &team->plans[i],
                               .gpu = &team->devices[i]->gpu,
                               .arena = making->resident->parts[i].start};
        if (!call_is_hermitian(making->call))
            runs[i].call.uplo = 0;
    }
    pipeline_execute(runs, team->division.count, 0, traffic, &(struct meter){0});
    bool is_whole = true;
    for (size_t i = 0; i < team->division.count; i++)
        is_whole &= run_is_alive(&runs[i]) && !run_has_steps_left(&runs[i]);
    for (size_t i = 0; i < team->division.count && is_whole; i++)
        gpu_reset(runs[i].gpu);
    return is_whole;
}

static struct resident *make_copy(struct making making, struct outcome *outcome) {
    struct team *team = making.team;
    bool is_made = choose_members(&making) &&
                   resident_seal(&team->devices[0]->gpu, making.call, making.options) &&
                   (making.resident = resident_new(making.options->habit.id));
    for (size_t i = 0; is_made && i < team->division.count; i++)
        is_made = allocate_part(&making, i);
    is_made = is_made && upload(&making, &outcome->work.traffic);
    team_free_plans(team);
    if (is_made)
        return making.resident;
    team_recover(team, &outcome->failure);
    if (making.resident)
        resident_free(making.resident);
    return NULL;
}

/* Puts the copy's GPUs first. False if this call may not use one of them. */
static bool follow_copy(struct team *team, const struct resident *resident, bool over_k) {
    team->division =
        (struct division){.count = resident->count, .over_k = over_k && resident->count > 1};
    for (size_t i = 0; i < resident->count; i++) {
        size_t place = i;
        while (place < team->machine.count && team->devices[place] != resident->parts[i].device)
            place++;
        if (place >= team->machine.count)
            return false;
        struct card card = team->machine.cards[place];
        team->machine.cards[place] = team->machine.cards[i];
        team->devices[place] = team->devices[i];
        team->machine.cards[i] = card;
        team->devices[i] = resident->parts[i].device;
        team->division.parts[i] = resident->parts[i].columns;
    }
    team->resident = resident;
    return true;
}

bool resident_obtain(const struct call *call, const struct engine_options *options,
                     struct team *team, struct outcome *outcome) {
    enum operand operand = options->habit.operand;
    const struct resident *found = resident_find(options->habit.id), *resident = found;
    if (!resident)
        resident = make_copy(
            (struct making){call, options, team, call_operand_rect(call, operand), NULL}, outcome);
    team->kept = (struct kept){.form = KEPT_DENSE, .operand = operand};
    if (!resident || (resident->count > 1 && !can_be_split(call)) ||
        !follow_copy(team, resident, !call_sums_down_columns(call, operand)))
        return false;
    outcome->resident = found ? RESIDENT_FOUND : RESIDENT_MADE;
    return true;
}

bool resident_run(const struct call *call, const struct engine_options *options,
                  struct outcome *outcome) {
    struct team team;
    if (!team_gather(&team, call, options, &outcome->failure))
        return true;
    if (!resident_obtain(call, options, &team, outcome) ||
        !team_prepare(&team, call, options, &outcome->failure)) {
        outcome->resident = RESIDENT_UNUSED;
        return false;
    }
    outcome->work.predicted_ns =
        ns_of(kept_dense_seconds(call, options->habit.operand, &team.machine));
    tiles_execute(call, &team, NULL, outcome);
    return true;
}
