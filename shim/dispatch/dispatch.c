#include "shim/dispatch/dispatch.h"

#include "core/call/check.h"
#include "core/call/flop_count.h"
#include "core/os/caller_state.h"
#include "core/util/clock.h"
#include "shim/backend/warm_up.h"
#include "shim/cpu/lapack.h"
#include "shim/cpu/run.h"
#include "shim/dispatch/call_settings.h"
#include "shim/dispatch/gpu_route.h"
#include "shim/dispatch/output.h"

_Atomic int64_t dispatch_skip_volume[OPERATION_COUNT][TYPE_COUNT];

/*
 * This is the CBLAS call that this thread is forwarding. Some libraries serve it by calling the
 * Fortran routine, which we intercept again. An error handler may jump out and leave this set, so
 * an invalid call is only ever matched with another invalid one.
 */
static _Thread_local struct {
    const void *output;
    bool invalid;
} forwarding;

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

static void skip_calls_under(const struct call *call, int64_t volume) {
    if (volume > dispatch_skip_volume[call->op][call->type])
        dispatch_skip_volume[call->op][call->type] = volume;
}

/* Returns whether the call's result is now in place. */
static bool decide_and_offload(struct request *request) {
    const struct call *call = &request->call;
    struct caller_state state;
    caller_state_save(&state);
    request->is_reported = setting_for(request, KEY_TRACE)->value.is_set ||
                           setting_for(request, KEY_REPORT)->value.is_set;
    if (!request->is_reported)
        skip_calls_under(call, route_min_volume(settings_of_process(), call));

    request->started_ns = policy_clock_ns();
    request->routing = decide_route(call, caller_rounds_to_nearest(&state), request->is_reported);
    struct decision decision = request->routing.decision;
    struct trace_record *record = &request->record;
    *record = (struct trace_record){
        .route = ROUTE_CPU,
        .reason =
            decision.starts_cuda ? warm_up_start(call, gpu_settings_for(call)) : decision.reason,
        .cpu_library = request->binding.library.path,
        .cpu_ns = ns_of(request->routing.costs.of[PATH_CPU]),
        .gpu_ns = ns_of(request->routing.costs.of[PATH_GPU]),
    };
    request->path = PATH_CPU;
    bool is_finished = decision.offload && gpu_route_run(request);
    request->wasted_ns = record->route == ROUTE_CPU ? policy_clock_ns() - request->started_ns
                                                    : record->stats.start_up_ns;
    caller_state_restore(&state);
    return is_finished;
}

enum dispatch_result dispatch_run(struct request *request) {
    const struct call *call = &request->call;
    const void *output = call->matrices[OPERAND_C].data;
    bool invalid = call_invalid_argument(call);
    bool same_call =
        !request->cblas && output && output == forwarding.output && invalid == forwarding.invalid;
    forwarding.output = NULL;

    bool is_finished = !same_call && !cpu_lapack_is_asking() && decide_and_offload(request);
    if (invalid || request->record.reason == REASON_SMALL_WORKSPACE) {
        request->routing.wants_timing = false;
        dispatch_record(request); /* the error handler may never return */
    }

    if (is_finished)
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

/* A LAPACK call that fails may do so at once, so its time says nothing about its size. */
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
    /*
     * A matrix that the GPU hands back to the CPU tends to be followed by others like it. So the
     * GPU path is charged with the time of both.
     */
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
        output_record(request);
    }
    request->is_reported = request->routing.wants_timing = false;
    caller_state_restore(&state);
}
