#include "shim/dispatch/decide.h"

#include <stdatomic.h>

#include "core/util/clock.h"
#include "policy/config/layers.h"
#include "shim/dispatch/residency.h"
#include "shim/runtime/calibration.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

#define DEFAULT_IDLE_NS (30 * NS_PER_SECOND)

static struct experience experience;
static _Atomic int64_t forgone_ns;

static struct start_up start_up_at(const struct call *call, enum readiness readiness) {
    bool is_lapack = call_is_lapack(call);
    return (struct start_up){readiness, seconds_of(process_age_ns()), seconds_of(forgone_ns),
                             is_lapack && start_up_readiness(ENGINE_TILES) == CUDA_READY,
                             is_lapack};
}

struct verdict decide_route(const struct call *call, bool rounds_to_nearest, bool always_predict,
                            enum readiness readiness) {
    struct verdict verdict = {.decision =
                                  route_decide(settings_of_process(), call, rounds_to_nearest)};
    verdict.is_weighed = verdict.decision.is_provisional;
    enum reason reason = verdict.decision.reason;
    bool is_substantial = reason != REASON_INVALID && reason != REASON_QUERY &&
                          call_has_arithmetic(call) && call_volume(call) >= ROUTE_LEAST_AUTO_VOLUME;
    if (!verdict.is_weighed && !(always_predict && is_substantial))
        return verdict;

    /* Whether CUDA has started, and what it found, are history too. */
    bool reproducible = setting_of(KEY_REPRODUCIBLE, call)->is_set;

    verdict.floors = (struct costs){
        {cost_cpu_floor(call, cost_rate_cpu()), speeds_rated_seconds(call, !reproducible)}};
    verdict.costs = cost_predict(reproducible ? NULL : &experience, call, verdict.floors);
    verdict.wants_timing = !reproducible;
    if (verdict.is_weighed) {
        verdict.decision =
            route_weigh(verdict.costs, start_up_at(call, reproducible ? CUDA_READY : readiness));
        verdict.if_started_seconds =
            verdict.decision.reason == REASON_START_UP ? verdict.costs.of[WAY_GPU] : 0;
        verdict.awaits_ratings = reproducible || readiness != CUDA_READY;
    }
    return verdict;
}

/* Memory is watched only where a GPU could come of it. */
static enum reason why_earned_waits(struct decision hope, enum readiness readiness) {
    if (readiness != CUDA_READY)
        return hope.offload ? REASON_NOT_RESIDENT : REASON_START_UP;
    return gate_is_forked()      ? REASON_FORKED
           : speeds_know_a_gpu() ? REASON_NOT_RESIDENT
                                 : REASON_NO_GPU;
}

void decide_residence(const struct call *call, struct verdict *verdict, enum readiness readiness) {
    if (!verdict->is_weighed && !verdict->decision.offload)
        return;
    struct prospect best =
        prospect_best(call, verdict->is_weighed ? &experience : NULL, verdict->floors);
    if (!best.habit.id)
        return;
    struct decision hope = verdict->decision;
    if (verdict->is_weighed)
        hope = route_weigh((struct costs){{verdict->costs.of[WAY_CPU], best.seconds}},
                           start_up_at(call, readiness));
    if (hope.reason == REASON_CPU_FASTER)
        return;
    if (hope.reason == REASON_START_UP && best.habit.stage >= HABIT_ALIKE)
        verdict->if_started_seconds = best.seconds;
    enum reason waiting = why_earned_waits(hope, readiness);
    if (best.to_test &&
        (waiting == REASON_NOT_RESIDENT || hope.starts_cuda || readiness == CUDA_STARTING))
        habits_test(best.to_test);
    if (best.habit.stage >= HABIT_EARNED && !verdict->decision.offload)
        verdict->costs.of[WAY_GPU] = best.seconds;
    if (best.habit.stage < HABIT_STEADY) {
        if (verdict->decision.reason == REASON_CPU_FASTER)
            verdict->decision.reason =
                best.habit.stage < HABIT_EARNED ? REASON_NOT_RESIDENT : waiting;
        return;
    }
    verdict->only_if_resident = !verdict->decision.offload;
    verdict->decision = hope;
    verdict->habit = best.habit;
    verdict->floors.of[WAY_RESIDENT] = best.floor;
    verdict->costs.of[WAY_GPU] = best.seconds;
}

void decide_learn(const struct call *call, const struct verdict *verdict, enum way way,
                  int64_t elapsed_ns) {
    cost_learn(&experience, call, verdict->floors, way, seconds_of(max64(elapsed_ns, 1)));
    if (way == WAY_CPU && verdict->if_started_seconds > 0)
        forgone_ns += max64(elapsed_ns - ns_of(verdict->if_started_seconds), 0);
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
