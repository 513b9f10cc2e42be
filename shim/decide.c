#include "shim/decide.h"

#include <stdatomic.h>

#include "core/clock.h"
#include "policy/layers.h"
#include "shim/engine/speeds.h"

static struct experience experience;
static _Atomic int64_t forgone_ns;

static const struct value *value_of(enum key key, const struct call *call) {
    return settings_value(settings_of_process(), key, call);
}

struct verdict decide_route(const struct call *call, bool rounds_to_nearest, bool always_predict,
                            enum readiness readiness) {
    struct verdict verdict = {.decision =
                                  route_decide(settings_of_process(), call, rounds_to_nearest)};
    bool weighs = verdict.decision.is_provisional;
    bool is_substantial = verdict.decision.reason != REASON_INVALID && call_has_arithmetic(call) &&
                          volume_of(call->m, call->n, call->k) >= ROUTE_LEAST_AUTO_VOLUME;
    if (!weighs && !(always_predict && is_substantial))
        return verdict;

    /* Whether CUDA has started, and what it found, are history too. */
    bool reproducible = value_of(KEY_REPRODUCIBLE, call)->is_set;
    struct call work = call_as_level_3(call);
    verdict.floors = (struct costs){
        {cost_cpu_floor(&work, cost_rate_cpu()), speeds_rated_seconds(&work, !reproducible)}};
    verdict.costs = cost_predict(reproducible ? NULL : &experience, call, verdict.floors);
    verdict.wants_timing = !reproducible;
    if (weighs) {
        struct start_up start_up = {reproducible ? CUDA_READY : readiness,
                                    seconds_of(process_age_ns()), seconds_of(forgone_ns)};
        verdict.decision = route_weigh(verdict.costs, start_up);
        verdict.awaits_ratings = reproducible || readiness != CUDA_READY;
    }
    return verdict;
}

void decide_learn(const struct call *call, const struct verdict *verdict, enum route route,
                  int64_t elapsed_ns) {
    /* A quick sparse call says nothing of dense ones, but a slow one shows that the GPU is busy. */
    if (route == ROUTE_SPARSE && seconds_of(elapsed_ns) < verdict->costs.of[ROUTE_GPU])
        return;
    cost_learn(&experience, call, verdict->floors, route == ROUTE_CPU ? ROUTE_CPU : ROUTE_GPU,
               seconds_of(max64(elapsed_ns, 1)));
    if (verdict->decision.reason == REASON_START_UP)
        forgone_ns += max64(elapsed_ns - ns_of(verdict->costs.of[ROUTE_GPU]), 0);
}

struct engine_options decide_options(const struct call *call) {
    const struct value *memory = value_of(KEY_DEVICE_MEMORY, call),
                       *gpus = value_of(KEY_GPUS, call), *cpu_share = value_of(KEY_CPU_SHARE, call);
    int64_t mode = value_of(KEY_MODE, call)->number;
    bool reproducible = value_of(KEY_REPRODUCIBLE, call)->is_set;
    struct engine_options options = {
        .engine = (enum engine)value_of(KEY_ENGINE, call)->number,
        .gpus = gpus->list,
        .gpu_count = gpus->list_length,
        .tile = value_of(KEY_TILE, call)->number,
        .threads = (int)value_of(KEY_THREADS, call)->number,
        .cpu_share = cpu_share->is_set || mode == MODE_GPU || reproducible
                         ? (int)cpu_share->millionths
                         : CPU_SHARE_AUTO,
        .memory = {memory->number, memory->millionths},
        .precision = (enum precision)value_of(KEY_PRECISION, call)->number,
        .ignores_timings = reproducible,
        .let_program_start_cuda = mode == MODE_AUTO && !value_of(KEY_MIN_SIZE, call)->is_set,
        .gpu_demanded = mode == MODE_GPU,
    };
    if (call_family(call) == FAMILY_VECTOR) {
        options.engine = ENGINE_TILES;
        options.cpu_share = 0;
    }
    return options;
}
