#include "shim/engine/resident_route.h"

#include "core/clock.h"
#include "core/reuse.h"
#include "shim/engine/pins.h"
#include "shim/engine/pipeline.h"
#include "shim/engine/tiles.h"
#include "shim/memory/pages.h"
#include "shim/plan/kept.h"

enum { SPARE_SHARE = 8 }; /* of a GPU's allowance, left for what streams past the copies */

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

static int64_t most_resident_bytes(const struct making *making, size_t member) {
    int64_t allowed = team_allowance(making->team, member, making->options);
    return allowed - allowed / SPARE_SHARE;
}

/* Whether the member's part would fit if all else made way. */
static bool could_hold(const struct making *making, size_t member) {
    struct device *device = making->team->devices[member];
    int64_t room, bytes = making->team->plans[member].device_bytes;
    return bytes <= most_resident_bytes(making, member) &&
           arena_room(&device->arena, &device->gpu, &room) &&
           bytes + bytes / SPARE_SHARE <= room + device->resident_bytes;
}

/* The fewest GPUs that can hold it, with the plans that upload it.  */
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
            fits =
                plan_upload(making->call->type, region, &team->plans[i]) && could_hold(making, i);
        }
        if (fits)
            return true;
    }
    return false;
}

/* The arena goes first, since it costs little to make again. */
static bool allocate_part(const struct making *making, size_t member) {
    struct device *device = making->team->devices[member];
    const struct plan *plan = &making->team->plans[member];
    int64_t room, bytes = plan->device_bytes,
                  allowed = team_allowance(making->team, member, making->options);
    do {
        if (!arena_room(&device->arena, &device->gpu, &room))
            return false;
        bool is_tight = bytes + device->arena.bytes > min64(room, allowed - device->resident_bytes);
        if (is_tight && !arena_resize(&device->arena, &device->gpu, 0))
            return false;
    } while ((bytes + bytes / SPARE_SHARE > room ||
              bytes + device->resident_bytes > most_resident_bytes(making, member)) &&
             residents_evict(device, making->resident));
    int64_t ld = plan->queues[QUEUE_UPLOAD].list[0].transfer.place.ld;
    return bytes <= room &&
           resident_add_part(
               making->resident,
               (struct resident_part){device, columns_of(making, member), 0, ld, bytes});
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

static bool stored_columns_are_terms(const struct call *call, enum operand operand) {
    return operand == OPERAND_A ? call->trans_a == 'N' : call->trans_b != 'N';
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
        !follow_copy(team, resident, stored_columns_are_terms(call, operand)))
        return false;
    outcome->resident = found ? RESIDENT_FOUND : RESIDENT_MADE;
    return true;
}

bool resident_run(const struct call *call, const struct engine_options *options, struct team *team,
                  struct outcome *outcome) {
    if (!resident_obtain(call, options, team, outcome) ||
        !team_prepare(team, call, options, &outcome->failure)) {
        outcome->resident = RESIDENT_UNUSED;
        return false;
    }
    outcome->work.predicted_ns =
        ns_of(kept_dense_seconds(call, options->habit.operand, &team->machine));
    tiles_execute(call, team, NULL, outcome);
    return true;
}
