#include "shim/dispatch/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "core/call/check.h"
#include "core/call/flop_count.h"
#include "core/os/caller_state.h"
#include "core/util/clock.h"
#include "policy/config/layers.h"
#include "policy/density.h"
#include "shim/backend/offload.h"
#include "shim/backend/warm_up.h"
#include "shim/cpu/lapack.h"
#include "shim/cpu/run.h"
#include "shim/report/exit_report.h"
#include "shim/report/timeline_file.h"
#include "shim/runtime/init.h"

_Atomic int64_t dispatch_skip_volume[OPERATION_COUNT][TYPE_COUNT];

/*
 * The CBLAS call that this thread is forwarding. Some libraries serve it by calling the Fortran
 * routine, which is us again. An error handler may jump out and leave this behind, so an invalid
 * call is only ever matched with another invalid one.
 */
static _Thread_local struct {
    const void *output;
    bool invalid;
} forwarding;

static struct setting *setting_for(const struct request *request, enum key key) {
    return settings_find(settings_of_process(), key, &request->call);
}

void dispatch_bind(struct request *request, struct symbol *symbol, const void *caller) {
    *request = (struct request){.call = {.op = symbol->op, .type = symbol->type},
                                .cblas = symbol->spelling.cblas};
    const struct binding *cached = binding_cached(symbol, caller);
    if (cached) {
        request->binding = *cached;
        return;
    }
    struct caller_state state;
    caller_state_save(&state);
    bool bound = binding_resolve(symbol, caller, &request->binding);
    while (!bound) {
        struct setting *cpu_blas = setting_for(request, KEY_CPU_BLAS);
        const char *problem = binding_fall_back(symbol, cpu_blas->value.path, &request->binding);
        bound = !problem;
        if (problem)
            setting_reject(cpu_blas, problem);
    }
    caller_state_restore(&state);
}

static void write_timeline(const struct request *request, const struct timeline *timeline) {
    int64_t now = policy_clock_ns();
    for (;;) {
        struct setting *wanted = setting_for(request, KEY_TIMELINE);
        int error = wanted->value.is_set ? timeline_write(wanted->value.path, &request->call,
                                                          request->started_ns, now, timeline)
                                         : 0;
        if (!error)
            return;
        setting_reject(wanted, strerror(error));
    }
}

static void offload(const struct request *request, struct outcome *outcome) {
    const struct call *call = &request->call;
    if (request->routing.awaits_ratings && !init_await()) {
        outcome->failure = REASON_START_UP;
        return;
    }
    struct sparsity sparsity = density_sample(settings_of_process(), call);
    struct timeline timeline = {0};
    for (;;) {
        struct setting *gpus = setting_for(request, KEY_GPUS);
        struct engine_options options = decide_options(call);
        options.sparsity = sparsity;
        options.reuse = request->routing.reuse;
        options.only_if_resident = request->routing.only_if_resident;
        options.wants_prediction = request->is_reported;
        options.timeline = setting_for(request, KEY_TIMELINE)->value.is_set ? &timeline : NULL;
        options.seconds_to_beat =
            request->routing.awaits_ratings ? request->routing.costs.of[PATH_CPU] : 0;
        if (engine_run(call, &request->binding.library, &options, outcome))
            break;
        setting_reject(gpus, "there is no such GPU");
    }
    if (timeline.count > 0)
        write_timeline(request, &timeline);
    free(timeline.list);
}

static void offload_solver(const struct request *request, struct outcome *outcome) {
    struct workspace_answer answer;
    if (cpu_lapack_ask(&request->binding.library, &request->call, &answer))
        offload(request, outcome);
    else
        outcome->failure = REASON_SMALL_WORKSPACE;
    if (outcome->progress == FINISHED_BY_GPU)
        cpu_lapack_conclude(&request->call, &answer);
}

static void skip_calls_under(const struct call *call, int64_t volume) {
    if (volume > dispatch_skip_volume[call->op][call->type])
        dispatch_skip_volume[call->op][call->type] = volume;
}

static enum route route_of(const struct outcome *outcome) {
    if (outcome->progress != FINISHED_BY_GPU)
        return ROUTE_CPU;
    return outcome->stats.engine == ENGINE_CUSPARSE ? ROUTE_SPARSE : ROUTE_GPU;
}

/* Leaves `outcome` empty unless the call is offloaded. */
static void decide_and_offload(struct request *request, struct outcome *outcome) {
    const struct call *call = &request->call;
    struct caller_state state;
    caller_state_save(&state);
    request->is_reported = setting_for(request, KEY_TRACE)->value.is_set ||
                           setting_for(request, KEY_REPORT)->value.is_set;
    if (!request->is_reported)
        skip_calls_under(call, route_min_volume(settings_of_process(), call));

    request->started_ns = policy_clock_ns();
    struct routing *routing = &request->routing;
    enum readiness readiness = init_readiness(init_engine_for(call));
    *routing =
        decide_route(call, caller_rounds_to_nearest(&state), request->is_reported, readiness);
    decide_residence(call, routing, readiness);
    enum reason reason = routing->decision.reason;
    if (routing->decision.starts_cuda)
        reason = warm_up_start(call, decide_options(call));
    if (routing->decision.offload)
        (call_is_lapack(call) ? offload_solver : offload)(request, outcome);
    enum route route = route_of(outcome);
    request->record = (struct trace_record){
        .route = route,
        .reason = routing->decision.offload && route == ROUTE_CPU ? outcome->failure : reason,
        .stats = outcome->stats,
        .cpu_library = request->binding.library.path,
        .cpu_ns = ns_of(routing->costs.of[PATH_CPU]),
        .gpu_ns = ns_of(routing->costs.of[PATH_GPU]),
    };
    /* Only a call that went one way, and made no copy to keep, says how fast that way is. */
    routing->wants_timing &=
        route == ROUTE_CPU ? outcome->progress == C_UNTOUCHED : outcome->resident != RESIDENT_MADE;
    request->path = route == ROUTE_CPU ? PATH_CPU : outcome->resident ? PATH_RESIDENT : PATH_GPU;
    request->wasted_ns =
        route == ROUTE_CPU ? policy_clock_ns() - request->started_ns : outcome->stats.start_up_ns;
    caller_state_restore(&state);
}

enum dispatch_result dispatch_run(struct request *request) {
    const struct call *call = &request->call;
    const void *output = call->matrices[OPERAND_C].data;
    bool invalid = call_invalid_argument(call);
    bool same_call =
        !request->cblas && output && output == forwarding.output && invalid == forwarding.invalid;
    forwarding.output = NULL;

    struct outcome outcome = {0};
    if (!same_call && !cpu_lapack_is_asking())
        decide_and_offload(request, &outcome);
    if (invalid || request->record.reason == REASON_SMALL_WORKSPACE) {
        request->routing.wants_timing = false;
        dispatch_record(request); /* the error handler may never return */
    }

    if (outcome.progress != C_UNTOUCHED)
        return FINISHED;
    if (!request->binding.forward) {
        cpu_run(&request->binding.library, call);
        return FINISHED;
    }
    if (request->cblas) {
        forwarding.output = output;
        forwarding.invalid = invalid;
    }
    return FORWARD_ORIGINAL;
}

static void write_trace(const struct request *request) {
    for (;;) {
        struct setting *trace = setting_for(request, KEY_TRACE);
        int error = trace->value.is_set ? trace_write(trace->value.path, &request->call,
                                                      request->transposed, &request->record)
                                        : 0;
        if (!error)
            return;
        setting_reject(trace, strerror(error));
    }
}

/* A solver that gives up may do so at once, whatever its size. */
static bool ended_normally(const struct call *call) {
    return !call_is_lapack(call) || lapack_integer(call->lapack, ARG_info) == 0;
}

void dispatch_record(struct request *request) {
    forwarding.output = NULL;
    if (!request->is_reported && !request->routing.wants_timing)
        return;
    struct caller_state state;
    caller_state_save(&state);
    struct trace_record *record = &request->record;
    record->elapsed_ns = policy_clock_ns() - request->started_ns;
    int64_t useful_ns = record->elapsed_ns - request->wasted_ns;
    /* A quick sparse call says nothing of dense ones, but a slow one shows that the GPU is busy. */
    if (request->routing.wants_timing && ended_normally(&request->call) &&
        !(record->route == ROUTE_SPARSE && useful_ns < record->gpu_ns))
        decide_learn(&request->call, &request->routing, request->path, useful_ns);
    /* Matrices that a solver hands back tend to come in runs, and each costs both routes' time. */
    if (request->routing.wants_timing && call_is_lapack(&request->call) &&
        record->route == ROUTE_CPU && record->stats.traffic.up > 0)
        decide_learn(&request->call, &request->routing, PATH_GPU,
                     record->elapsed_ns - record->stats.start_up_ns);
    if (!request->is_reported && record->reason == REASON_CPU_FASTER &&
        ended_normally(&request->call) && record->elapsed_ns < ROUTE_TOO_QUICK_NS)
        skip_calls_under(&request->call, call_volume(&request->call) + 1);
    if (request->is_reported) {
        record->process_ns = process_age_ns();
        record->cache_stats = cache_stats_take();
        write_trace(request);
        const struct value *report = &setting_for(request, KEY_REPORT)->value;
        if (report->is_set)
            exit_report_add(report->path, &request->call, record);
    }
    request->is_reported = request->routing.wants_timing = false;
    caller_state_restore(&state);
}
