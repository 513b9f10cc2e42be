#include "shim/backend/tiles.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/clock.h"
#include "shim/cache/pin_cache.h"
#include "shim/model/simulate.h"
#include "shim/pipeline/direct_tuner.h"
#include "shim/pipeline/pipeline.h"
#include "shim/runtime/calibration.h"
#include "shim/runtime/init.h"
#include "shim/staging/host_temp.h"

enum { FAIR_PART = 4 };

#define MOST_ARITHMETIC_TO_PIN 1.5 /* times the link's time for every operand */

/* Done beforehand, so that recovering from a fault needs no memory. */
static bool list_unfinished(struct run *runs, size_t count, struct outcome *outcome) {
    size_t downloads = 0;
    for (size_t i = 0; i < count; i++)
        downloads += runs[i].plan->queues[QUEUE_DOWNLOAD].count;
    outcome->unfinished = calloc(downloads + 1, sizeof *outcome->unfinished);
    for (size_t i = 0; i < count && outcome->unfinished; i++) {
        const struct steps *steps = &runs[i].plan->queues[QUEUE_DOWNLOAD];
        runs[i].unfinished = outcome->unfinished + outcome->unfinished_count;
        for (size_t j = 0; j < steps->count; j++)
            outcome->unfinished[outcome->unfinished_count++] = steps->list[j].transfer.region.rect;
    }
    return outcome->unfinished != NULL;
}

/* Over k, each GPU writes a stand-in for C, so that a failure leaves C itself untouched. */
static bool set_up_runs(const struct call *call, struct team *team, struct gpu_sparse *sparse,
                        struct run *runs) {
    bool has_room = true;
    for (size_t i = 0; i < team->division.count; i++) {
        struct device *device = team->devices[i];
        runs[i] = (struct run){.call = division_call(&team->division, call, i),
                               .plan = &team->plans[i],
                               .gpu = &device->gpu,
                               .arena = device->arena.base,
                               .kept = team->kept,
                               .sparse = sparse,
                               .surveys_uploads = sparse != NULL};
        if (team->resident)
            runs[i].resident =
                gpu_matrix(team->resident->parts[i].start, team->resident->parts[i].ld);
        if (team->division.over_k) {
            runs[i].call.matrices[OPERAND_C] = stand_in_new(call, call_reads_output(&runs[i].call));
            has_room &= runs[i].call.matrices[OPERAND_C].data != NULL;
        }
    }
    return has_room;
}

static void sum_into_output(const struct call *call, const struct run *runs, size_t count) {
    for (size_t i = 1; i < count; i++)
        stand_in_add(call, runs[0].call.matrices[OPERAND_C], runs[i].call.matrices[OPERAND_C]);
    stand_in_write_to_output(call, runs[0].call.matrices[OPERAND_C]);
}

static void collect_outcome(struct team *team, const struct run *runs, struct outcome *outcome) {
    const struct division *division = &team->division;
    bool finished = true;
    outcome->failure = REASON_EXITING; /* unless something else stopped a run */
    for (size_t i = 0; i < division->count; i++) {
        finished &= run_has_written_all(&runs[i]);
        if (runs[i].survey.not_finite)
            outcome->failure = REASON_NOT_FINITE;
        if (runs[i].gpu->error.happened)
            outcome->failure = device_recover(team->devices[i]);
    }
    int64_t extent = span_end(division->parts[division->count - 1]);
    for (size_t i = 0; i < division->count && (finished || !division->over_k); i++)
        if (runs[i].down.in_second_stage > 0)
            work_add_gpu(&outcome->work, runs[i].gpu->index,
                         (int)scale_up(MILLION, division->parts[i].count, extent));
    outcome->progress = finished                   ? FINISHED_BY_GPU
                        : outcome->work.gpus.count ? C_PARTLY_WRITTEN
                                                   : C_UNTOUCHED;
}

static bool crosses_link(const struct call *call, const struct team *team, enum operand operand) {
    if (operand == OPERAND_C)
        return !team->division.over_k;
    return !(team->kept.form && team->kept.operand == operand) &&
           (operand == OPERAND_A || call_has_b(call));
}

/* Marks the operands of which a fair part could bypass staging, going by the first GPU. */
static void find_worth_pinning(const struct call *call, const struct team *team,
                               bool is_worth[OPERAND_COUNT]) {
    struct call first = division_call(&team->division, call, 0);
    int64_t direct[OPERAND_COUNT] = {0};
    for (enum queue queue = QUEUE_UPLOAD; queue < QUEUE_COUNT; queue++) {
        const struct steps *steps = &team->plans[0].queues[queue];
        int64_t times = queue == QUEUE_SHARED ? 1 : (int64_t)team->division.count;
        for (size_t i = 0; i < steps->count; i++) {
            struct region region = steps->list[i].transfer.region;
            if (lane_could_go_direct(&first, region, queue == QUEUE_DOWNLOAD))
                direct[region.operand] += rect_area(region.rect) * times;
        }
    }
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        is_worth[i] = direct[i] * FAIR_PART >= rect_area(call_operand_rect(call, i));
}

/* The sparse route stages everything, to look for NaN. Pins gain little where arithmetic rules. */
static void find_pins(const struct call *call, const struct team *team, struct run *runs) {
    bool is_pinned[OPERAND_COUNT], may_add[OPERAND_COUNT] = {false};
    int64_t bytes = 0;
    if (!team->may_pin || team->kept.form == KEPT_SPARSE)
        return;
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        is_pinned[i] = crosses_link(call, team, i);
        bytes += is_pinned[i] ? call_operand_bytes(call, i) : 0;
    }
    struct card rated = speeds_rated_machine(call, true).cards[0];
    if (call_flops(call) / rated.flops < MOST_ARITHMETIC_TO_PIN * (double)bytes / rated.link)
        find_worth_pinning(call, team, may_add);
    pins_prepare(&team->devices[0]->gpu, call, may_add, is_pinned);
    for (size_t i = 0; i < team->division.count; i++)
        memcpy(runs[i].is_pinned, is_pinned, sizeof is_pinned);
}

static struct bypass_trial *choose_bypass(const struct call *call, const struct team *team,
                                          struct run *runs) {
    struct bypass_trial *trial = bypass_trial_for(
        call, runs->is_pinned, plan_bytes_up(&team->plans[0], call->type), copiers_count());
    for (size_t i = 0; i < team->division.count; i++)
        runs[i].stages_uploads = !bypass_is_chosen(trial);
    return trial;
}

static void execute(const struct call *call, struct team *team, struct run *runs,
                    struct outcome *outcome) {
    struct meter meter = {.count = team->division.count};
    find_pins(call, team, runs);
    struct bypass_trial *trial = choose_bypass(call, team, runs);
    pipeline_execute(runs, team->division.count, team->relay_slot_bytes, &outcome->work.traffic,
                     &meter);

    collect_outcome(team, runs, outcome);
    start_up_count(meter.stalled_ns);
    if (outcome->progress != FINISHED_BY_GPU)
        return;
    bypass_learn(trial, meter.elapsed_ns);
    if (!team->kept.form)
        speeds_learn(team->devices, team->machine.count, call, &meter);
    if (team->division.over_k)
        sum_into_output(call, runs, team->division.count);
}

/* The longer of the arithmetic and the busier direction, with every GPU's help. */
static double floor_seconds(const struct call *call, const struct team *team,
                            struct traffic traffic) {
    double flops = 0, links = 0;
    for (size_t i = 0; i < team->division.count; i++) {
        flops += team->machine.cards[i].flops;
        links += team->machine.cards[i].link;
    }
    return larger(team->kept.form == KEPT_SPARSE ? 0 : call_flops(call) / flops,
                  (double)max64(traffic.read, traffic.down) / links);
}

void tiles_run(const struct call *call, const struct engine_options *options, struct team *team,
               struct outcome *outcome) {
    if (!team_prepare(team, call, options, &outcome->failure))
        return;
    if (options->wants_prediction) {
        struct machine machine = team_machine(team);
        outcome->work.predicted_ns = ns_of(forecast_seconds(team->plans, call->type, &machine));
    }
    tiles_execute(call, team, NULL, outcome);
}

void tiles_execute(const struct call *call, struct team *team, struct gpu_sparse *sparse,
                   struct outcome *outcome) {
    struct run runs[MOST_GPUS];
    if (set_up_runs(call, team, sparse, runs) &&
        list_unfinished(runs, team->division.count, outcome))
        execute(call, team, runs, outcome);
    else
        outcome->failure = REASON_NO_MEMORY;
    for (size_t i = 0; i < team->division.count && team->division.over_k; i++)
        free(runs[i].call.matrices[OPERAND_C].data);
    outcome->work.floor_ns = ns_of(floor_seconds(call, team, outcome->work.traffic));
    team_free_plans(team);
}
