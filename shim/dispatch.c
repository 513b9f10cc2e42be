#include "shim/dispatch.h"

#include <string.h>

#include "core/caller_state.h"
#include "core/clock.h"
#include "policy/layers.h"
#include "policy/route.h"
#include "shim/cpu/run.h"
#include "shim/engine/engine.h"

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

static void offload(const struct request *request, struct outcome *outcome) {
    const struct value *memory = &setting_for(request, KEY_DEVICE_MEMORY)->value;
    int64_t mode = setting_for(request, KEY_MODE)->value.number;
    const struct value *cpu_share = &setting_for(request, KEY_CPU_SHARE)->value;
    struct engine_options options = {
        .engine = (enum engine)setting_for(request, KEY_ENGINE)->value.number,
        .cpu_share =
            cpu_share->is_set || mode == MODE_GPU ? (int)cpu_share->millionths : CPU_SHARE_AUTO,
        .tile = setting_for(request, KEY_TILE)->value.number,
        .threads = (int)setting_for(request, KEY_THREADS)->value.number,
        .memory = {memory->number, memory->millionths},
        .precision = (enum precision)setting_for(request, KEY_PRECISION)->value.number,
        .let_program_start_cuda =
            mode == MODE_AUTO && !setting_for(request, KEY_MIN_SIZE)->value.is_set,
        .gpu_demanded = mode == MODE_GPU,
        .wants_prediction = request->needs_record,
    };
    for (;;) {
        struct setting *gpus = setting_for(request, KEY_GPUS);
        options.gpus = gpus->value.list;
        options.gpu_count = gpus->value.list_length;
        if (engine_run(&request->call, &request->binding.library, &options, outcome))
            return;
        setting_reject(gpus, "there is no such GPU");
    }
}

/* Leaves `outcome` empty unless the call is offloaded. */
static void decide_and_offload(struct request *request, struct outcome *outcome) {
    const struct call *call = &request->call;
    struct caller_state state;
    caller_state_save(&state);
    const struct settings *settings = settings_of_process();
    request->needs_record = setting_for(request, KEY_TRACE)->value.is_set;
    if (!request->needs_record)
        dispatch_skip_volume[call->op][call->type] = route_least_volume(settings, call);

    request->started_ns = clock_ns();
    struct decision decision = route_decide(settings, call, caller_rounds_to_nearest(&state));
    if (decision.offload)
        offload(request, outcome);
    bool on_gpu = outcome->progress == FINISHED_BY_GPU;
    request->record = (struct trace_record){
        .on_gpu = on_gpu,
        .reason = decision.offload && !on_gpu ? outcome->failure : decision.reason,
        .work = outcome->work,
    };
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
    if (!same_call)
        decide_and_offload(request, &outcome);
    if (invalid)
        dispatch_record(request); /* the error handler may never return */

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

static void write_trace(struct request *request) {
    struct caller_state state;
    caller_state_save(&state);
    request->record.elapsed_ns = clock_ns() - request->started_ns;
    for (;;) {
        struct setting *trace = setting_for(request, KEY_TRACE);
        int error = trace->value.is_set ? trace_write(trace->value.path, &request->call,
                                                      request->transposed, &request->record)
                                        : 0;
        if (!error)
            break;
        setting_reject(trace, strerror(error));
    }
    caller_state_restore(&state);
}

void dispatch_record(struct request *request) {
    forwarding.output = NULL;
    if (request->needs_record)
        write_trace(request);
    request->needs_record = false;
}
