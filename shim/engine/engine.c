#include "shim/engine/engine.h"

#include <stdlib.h>

#include "core/arith.h"
#include "core/warn.h"
#include "shim/cuda/loader.h"
#include "shim/engine/devices.h"
#include "shim/engine/gate.h"
#include "shim/engine/pipeline.h"

/* Bounds the plans' host memory. Only a tiny tile or memory cap comes near it. */
enum { MOST_STEPS = 400000 };

/* What a Hopper card on PCIe 5 sustains in the pipeline. They only steer the order of work. */
#define NOMINAL_FLOPS 56e12
#define NOMINAL_LINK_BYTES_PER_SECOND 38e9

/* The devices that work on one call, each with its run. */
struct team {
    struct device *devices[PIPELINE_MOST_RUNS];
    struct run runs[PIPELINE_MOST_RUNS];
    size_t count;
};

static void team_gather(struct team *team, const struct call *call,
                        const struct engine_options *options, size_t listed, enum reason *failure) {
    size_t wanted = plan_share_count(call, options->tile, PIPELINE_MOST_RUNS);
    for (size_t position = 0; position < listed && team->count < wanted; position++) {
        struct device *device = device_acquire(options->gpus, position, options->threads, failure);
        if (device && gpu_set_precision(&device->gpu, options->precision, call->type))
            team->devices[team->count++] = device;
        else if (device)
            *failure = device_recover(device);
    }
}

static void team_free_plans(struct team *team) {
    for (size_t i = 0; i < team->count; i++)
        plan_free(&team->runs[i].plan);
}

/* Plans within the cap, and again within less if the card cannot give that much. */
static bool plan_and_reserve(const struct call *call, struct rect share, struct plan_target target,
                             struct device *device, struct plan *plan) {
    struct gpu *gpu = &device->gpu;
    while (plan_make(call, share, &target, plan)) {
        int64_t needed = plan->device_bytes, room;
        if (needed <= device->arena.bytes)
            return true;
        bool asked = arena_room(&device->arena, gpu, &room);
        if (asked && needed <= room && arena_resize(&device->arena, gpu, needed))
            return true;
        plan_free(plan);
        if (!asked || (gpu->error.happened && !gpu->error.out_of_memory))
            return false;
        gpu_reset(gpu);
        target.memory = needed > room ? room : needed / 2;
    }
    gpu->error = (struct gpu_error){true, true,
                                    "too little device memory, or too small a tile, for this call"};
    return false;
}

/* A device that cannot take its share leaves, and the rest share the call anew. */
static void team_plan(struct team *team, const struct call *call,
                      const struct engine_options *options, enum reason *failure) {
    for (size_t i = 0; i < team->count;) {
        struct device *device = team->devices[i];
        struct plan_target target = {
            .memory = arena_cap_bytes(&device->gpu, options->memory),
            .tile = options->tile,
            .most_steps = MOST_STEPS / team->count,
            .flops = NOMINAL_FLOPS,
            .link_bytes_per_second = NOMINAL_LINK_BYTES_PER_SECOND,
        };
        struct run *run = &team->runs[i];
        if (plan_and_reserve(call, plan_share(call, i, team->count), target, device, &run->plan)) {
            run->gpu = &device->gpu;
            run->arena = device->arena.base;
            i++;
            continue;
        }
        *failure = device_recover(device);
        team_free_plans(team);
        team->devices[i] = team->devices[--team->count];
        i = 0;
    }
}

/* Done beforehand, so that recovering from a fault needs no memory. */
static bool prepare_outcome(struct team *team, struct outcome *outcome) {
    size_t downloads = 0;
    for (size_t i = 0; i < team->count; i++)
        downloads += team->runs[i].plan.queues[QUEUE_DOWNLOAD].count;
    outcome->unfinished = calloc(downloads, sizeof *outcome->unfinished);
    outcome->gpus.indices = calloc(team->count, sizeof *outcome->gpus.indices);
    if (!outcome->unfinished || !outcome->gpus.indices) {
        outcome->failure = REASON_NO_MEMORY;
        return false;
    }
    for (size_t i = 0; i < team->count; i++) {
        const struct steps *steps = &team->runs[i].plan.queues[QUEUE_DOWNLOAD];
        team->runs[i].unfinished = outcome->unfinished + outcome->unfinished_count;
        for (size_t j = 0; j < steps->count; j++)
            outcome->unfinished[outcome->unfinished_count++] = steps->list[j].transfer.region.rect;
    }
    return true;
}

static void collect_outcome(struct team *team, struct outcome *outcome) {
    outcome->finished = true;
    for (size_t i = 0; i < team->count; i++) {
        const struct run *run = &team->runs[i];
        outcome->bytes_up += run->bytes_up;
        outcome->bytes_down += run->bytes_down;
        if (run->wrote_output)
            outcome->gpus.indices[outcome->gpus.count++] = run->gpu->index;
        if (run->gpu->error.happened) {
            outcome->finished = false;
            outcome->failure = device_recover(team->devices[i]);
        }
    }
}

static void run_on_team(const struct call *call, const struct engine_options *options,
                        size_t listed, struct outcome *outcome) {

    struct team team = {0};
    team_gather(&team, call, options, listed, &outcome->failure);
    team_plan(&team, call, options, &outcome->failure);
    if (team.count > 0 && prepare_outcome(&team, outcome)) {
        pipeline_execute(call, team.runs, team.count);
        collect_outcome(&team, outcome);
    }
    team_free_plans(&team);
    if (outcome->finished || outcome->gpus.count == 0) {
        free(outcome->unfinished);
        outcome->unfinished = NULL;
    }
}

static bool run_inside_gate(const struct call *call, const struct engine_options *options,
                            struct outcome *outcome) {
    static bool warned;
    if (options->let_program_start_cuda && cuda_awaits_program()) {
        outcome->failure = REASON_PROGRAM_CUDA;
        return true;
    }
    const char *problem;
    int visible = devices_count(&problem);
    for (size_t i = 0; i < options->gpus.count && visible; i++)
        if (options->gpus.indices[i] >= visible)
            return false;

    struct gpu_visit visit;
    if (visible && gpu_visit_begin(&visit)) {
        run_on_team(call, options, options->gpus.count ? options->gpus.count : (size_t)visible,
                    outcome);
        gpu_visit_end(&visit);
        return true;
    }
    outcome->failure = visible ? REASON_GPU_FAILED : REASON_NO_GPU;
    if (!warned && visible)
        warn_user("the NVIDIA driver is failing; the CPU does the work");
    else if (!warned && options->gpu_demanded)
        warn_user("mode = gpu, but %s; the CPU does the work", problem);
    warned |= visible || options->gpu_demanded;
    return true;
}

bool engine_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome) {
    if (!gate_enter(&outcome->failure))
        return true;
    bool options_are_good = run_inside_gate(call, options, outcome);
    gate_leave();
    return options_are_good;
}
