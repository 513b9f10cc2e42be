#include "shim/backend/device_group.h"

#include "shim/cache/evict.h"
#include "shim/pipeline/pipeline.h"
#include "shim/runtime/calibration.h"

enum {
    MOST_STEPS = 400000, /* bounds the plans' host memory; only a tiny tile or cap comes near it */
    RELAY_SHARE = 8,     /* relay slots may take this fraction of a GPU's memory */
    CRAMPED_SHARE = 4,   /* with under this fraction of the others' plan, a GPU holds them back */
    RELAY_ALIGNMENT = 256,
};

#define AMPLE_MEMORY (65536 * MIB)

static const struct gpu_error too_little_memory = {
    true, true, "too little device memory, or too small a tile, for this call"};

static bool divide(struct team *team, size_t candidates, const struct call *call,
                   const struct engine_options *options) {
    team->machine = speeds_rank(team->devices, candidates, call, options);
    if (candidates > 0)
        team->division = division_choose(call, &team->machine, options->tile, team->use_all);
    return candidates > 0;
}

bool team_gather(struct team *team, const struct call *call, const struct engine_options *options,
                 enum reason *failure) {
    *team = (struct team){.use_all = options->tile > 0, .may_pin = options->may_pin};
    size_t listed = options->gpus ? options->gpu_count : (size_t)devices_share().gpus.count,
           count = 0;
    for (size_t position = 0; position < listed && count < MOST_GPUS; position++) {
        struct device *device = device_find(options, position, failure);
        if (device) {
            team->devices[count++] = device;
            team->use_all |= device->occurrence > 0;
        }
    }
    return divide(team, count, call, options);
}

struct machine team_machine(const struct team *team) {
    struct machine machine = team->machine;
    machine.count = team->division.count;
    if (!team->relay_slot_bytes)
        machine.cards[machine.count - 1].is_peer = false;
    return machine;
}

void team_free_plans(struct team *team) {
    for (size_t i = 0; i < MOST_GPUS; i++)
        plan_free(&team->plans[i]);
}

static bool has_failed(const struct team *team) {
    bool failed = false;
    for (size_t i = 0; i < team->division.count; i++)
        failed |= team->devices[i]->gpu.error.happened;
    return failed;
}

bool team_open(struct team *team, const struct call *call, const struct engine_options *options) {
    size_t count = team->division.count;
    devices_open(team->devices, count, options->threads);
    for (size_t i = 0; i < count; i++) {
        struct gpu *gpu = &team->devices[i]->gpu;
        if (gpu->error.happened || !staging_open(gpu, pipeline_slots(count)) ||
            (count > 1 && !gpu_open_team_queues(gpu)) ||
            !gpu_set_precision(gpu, options->precision, call->type))
            return false;
    }
    return true;
}

static bool connect_members(struct team *team) {
    struct machine machine = team->machine;
    machine.count = team->division.count;
    bool connected = !team->division.over_k && !team->kept.form && machine_relays(&machine);
    for (size_t i = 0; i < machine.count; i++)
        for (size_t j = 0; j < i; j++)
            connected = connected && devices_connect(team->devices[i], team->devices[j]);
    return connected;
}

/* No chunk is larger than a staging slot, or than an input. */
static int64_t relay_slot_bytes(const struct call *call, int64_t memory) {
    int64_t input = volume_of(max64(call->m, call->n), call->k, (int64_t)element_size(call->type));
    int64_t bytes = round_up(min64(input, STAGING_SLOT_BYTES), RELAY_ALIGNMENT);
    return bytes * SHARED_SLOTS <= memory / RELAY_SHARE ? bytes : 0;
}

static bool make_plans(struct team *team, const struct call *call, int64_t tile, int64_t memory) {
    struct machine measured = team_machine(team),
                   machine = speeds_for_layout(&measured, team->devices[0], call);
    struct plan_target target = {memory - team->relay_slot_bytes * SHARED_SLOTS, tile,
                                 MOST_STEPS / machine.count, &machine, team->kept};
    for (size_t i = 0; i < machine.count; i++) {
        struct call part = division_call(&team->division, call, i);
        if (machine.count > 1 && !team->division.over_k)
            target.kept.outputs = team->division.parts[i];
        if (!plan_make(&part, division_share(&team->division, call, i), &target, &team->plans[i]))
            return false;
    }
    return true;
}

bool team_draft(struct team *team, const struct call *call, const struct engine_options *options) {
    return make_plans(team, call, options->tile,
                      options->memory.bytes ? options->memory.bytes : AMPLE_MEMORY);
}

static size_t index_of_least(const int64_t *values, size_t count) {
    size_t least = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] <= values[least])
            least = i;
    return least;
}

int64_t team_allowance(const struct team *team, size_t member,
                       const struct engine_options *options) {
    const struct device *device = team->devices[member];
    int workers_on_card = 0;
    for (size_t i = 0; i < team->division.count; i++)
        workers_on_card += team->devices[i]->gpu.index == device->gpu.index;
    return arena_cap_bytes(&device->gpu, options->memory,
                           workers_on_card * devices_share().ranks_per_gpu) -
           device->sparse_bytes;
}

/* All plan for the least memory that any has, so that they share their uploads. */
static bool plan_members(struct team *team, const struct call *call,
                         const struct engine_options *options) {
    size_t count = team->division.count;
    bool connected = connect_members(team);
    int64_t allowed[MOST_GPUS] = {0}, granted = 0;
    for (size_t i = 0; i < count; i++)
        allowed[i] =
            team_allowance(team, i, options) - resident_bytes_on(team->resident, team->devices[i]);

    while (!has_failed(team)) {
        size_t poorest = index_of_least(allowed, count);
        team_free_plans(team);
        team->relay_slot_bytes = connected ? relay_slot_bytes(call, allowed[poorest]) : 0;
        if (allowed[poorest] < granted / CRAMPED_SHARE ||
            !make_plans(team, call, options->tile, allowed[poorest])) {
            team->devices[poorest]->gpu.error = too_little_memory;
            break;
        }
        bool reserved = true;
        for (size_t i = 0; i < count; i++) {
            int64_t needed = team->plans[i].device_bytes + team->relay_slot_bytes * SHARED_SLOTS;
            if (room_for_arena(team->devices[i], team->resident, needed, &allowed[i]))
                granted = max64(granted, needed);
            else
                reserved = false;
        }
        if (reserved)
            return true;
    }
    return false;
}

size_t team_recover(struct team *team, enum reason *failure) {
    size_t left = 0;
    for (size_t i = 0; i < team->machine.count; i++) {
        if (team->devices[i]->gpu.error.happened)
            *failure = device_recover(team->devices[i]);
        else
            team->devices[left++] = team->devices[i];
    }
    return left;
}

bool team_prepare(struct team *team, const struct call *call, const struct engine_options *options,
                  enum reason *failure) {
    while (!team_open(team, call, options) || !plan_members(team, call, options)) {
        team_free_plans(team);
        size_t left = team_recover(team, failure);
        if (team->kept.form || !divide(team, left, call, options))
            return false;
    }
    return true;
}
