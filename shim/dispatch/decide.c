#include "shim/dispatch/decide.h"

#include <stdatomic.h>

#include "core/call/flop_count.h"
#include "core/util/clock.h"
#include "policy/config/layers.h"
#include "shim/dispatch/residency.h"
#include "shim/runtime/calibration.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

#define DEFAULT_IDLE_NS (30 * NS_PER_SECOND)

static struct timing_history history;
static _Atomic int64_t forgone_ns;

static struct start_up start_up_at(const struct call *call, enum readiness readiness) {
    bool is_lapack = call_is_lapack(call);
    return (struct start_up){readiness, seconds_of(process_age_ns()), seconds_of(forgone_ns),
                             is_lapack && init_readiness(ENGINE_TILES) == CUDA_READY, is_lapack};
}

struct routing decide_route(const struct call *call, bool rounds_to_nearest, bool always_predict,
                            enum readiness readiness) {
    struct routing routing = {.decision =
                                  route_decide(settings_of_process(), call, rounds_to_nearest)};
    routing.is_weighed = routing.decision.is_provisional;
    enum reason reason = routing.decision.reason;
    bool is_substantial = reason != REASON_INVALID && reason != REASON_QUERY &&
                          call_has_arithmetic(call) && call_volume(call) >= ROUTE_MIN_AUTO_VOLUME;
    if (!routing.is_weighed && !(always_predict && is_substantial))
        return routing;

    /* Whether CUDA has started, and what it found, are history too. */
    bool reproducible = setting_of(KEY_REPRODUCIBLE, call)->is_set;

    routing.floors = (struct costs){{cost_cpu_floor(call, cost_rate_cpu()),
                                     calibration_rated_seconds(call, ALL_STAGED, !reproducible)}};
    routing.costs = history_predict(reproducible ? NULL : &history, call, routing.floors);
    routing.wants_timing = !reproducible;
    if (routing.is_weighed) {
        routing.decision =
            route_by_cost(routing.costs, start_up_at(call, reproducible ? CUDA_READY : readiness));
        routing.if_started_seconds =
            routing.decision.reason == REASON_START_UP ? routing.costs.of[PATH_GPU] : 0;
        routing.awaits_ratings = reproducible || readiness != CUDA_READY;
    }
    return routing;
}

/* Memory is watched only where a GPU could come of it. */
static enum reason reason_while_waiting(struct decision if_resident, enum readiness readiness) {
    if (readiness != CUDA_READY)
        return if_resident.offload ? REASON_NOT_RESIDENT : REASON_START_UP;
    return gpu_lock_is_forked()       ? REASON_FORKED
           : calibration_know_a_gpu() ? REASON_NOT_RESIDENT
                                      : REASON_NO_GPU;
}

void decide_residence(const struct call *call, struct routing *routing, enum readiness readiness) {
    if (!routing->is_weighed && !routing->decision.offload)
        return;
    struct residency_candidate best =
        residency_best_candidate(call, routing->is_weighed ? &history : NULL, routing->floors);
    if (!best.reuse.id)
        return;
    struct decision if_resident = routing->decision;
    if (routing->is_weighed)
        if_resident = route_by_cost((struct costs){{routing->costs.of[PATH_CPU], best.seconds}},
                                    start_up_at(call, readiness));
    if (if_resident.reason == REASON_CPU_FASTER)
        return;
    if (if_resident.reason == REASON_START_UP && best.reuse.stage >= REUSE_SAME_SAMPLE)
        routing->if_started_seconds = best.seconds;
    enum reason waiting = reason_while_waiting(if_resident, readiness);
    if (best.to_probe &&
        (waiting == REASON_NOT_RESIDENT || if_resident.starts_cuda || readiness == CUDA_STARTING))
        reuse_probe(best.to_probe);
    if (best.reuse.stage >= REUSE_PROFITABLE && !routing->decision.offload)
        routing->costs.of[PATH_GPU] = best.seconds;
    if (best.reuse.stage < REUSE_PROBED) {
        if (routing->decision.reason == REASON_CPU_FASTER)
            routing->decision.reason =
                best.reuse.stage < REUSE_PROFITABLE ? REASON_NOT_RESIDENT : waiting;
        return;
    }
    routing->only_if_resident = !routing->decision.offload;
    routing->decision = if_resident;
    routing->reuse = best.reuse;
    routing->floors.of[PATH_RESIDENT] = best.floor;
    routing->costs.of[PATH_GPU] = best.seconds;
}

void decide_learn(const struct call *call, const struct routing *routing, enum path path,
                  int64_t elapsed_ns) {
    history_add(&history, call, routing->floors, path, seconds_of(max64(elapsed_ns, 1)));
    if (path == PATH_CPU && routing->if_started_seconds > 0)
        forgone_ns += max64(elapsed_ns - ns_of(routing->if_started_seconds), 0);
}

struct engine_options decide_options(const struct call *call) {
    const struct value *memory = setting_of(KEY_DEVICE_MEMORY, call),
                       *gpus = setting_of(KEY_GPUS, call),
                       *cpu_share = setting_of(KEY_CPU_SHARE, call);
    const struct value *idle = setting_of(KEY_IDLE_RELEASE, call);
    int64_t mode = setting_of(KEY_MODE, call)->number;
    bool reproducible = setting_of(KEY_REPRODUCIBLE, call)->is_set;
    struct engine_options options = {
        .engine = (enum engine)setting_of(KEY_ENGINE, call)->number,
        .gpus = gpus->list,
        .gpu_count = gpus->list_length,
        .tile = setting_of(KEY_TILE, call)->number,
        .threads = (int)setting_of(KEY_THREADS, call)->number,
        .cpu_share = cpu_share->is_set || mode == MODE_GPU || reproducible
                         ? (int)cpu_share->millionths
                         : CPU_SHARE_AUTO,
        .memory = {memory->number, memory->millionths},
        .precision = (enum precision)setting_of(KEY_PRECISION, call)->number,
        .may_pin = setting_of(KEY_PIN, call)->number == KEEP_AUTO,
        .idle_ns = idle->is_set ? idle->number : DEFAULT_IDLE_NS,
        .ignores_timings = reproducible,
        .let_program_start_cuda = mode == MODE_AUTO && !setting_of(KEY_MIN_SIZE, call)->is_set,
        .gpu_demanded = mode == MODE_GPU,
    };
    if (call_is_lapack(call))
        options.precision = PRECISION_NATIVE;
    if (call_is_lapack(call) || call_family(call) == FAMILY_VECTOR) {
        options.engine = ENGINE_TILES;
        options.cpu_share = 0;
    }
    return options;
}
