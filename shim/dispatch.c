#include "shim/dispatch.h"

#include <stdlib.h>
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
    struct engine_options options = {
        .tile = setting_for(request, KEY_TILE)->value.number,
        .threads = (int)setting_for(request, KEY_THREADS)->value.number,
        .memory = {memory->number, memory->millionths},
        .precision = (enum precision)setting_for(request, KEY_PRECISION)->value.number,
        .let_program_start_cuda =
            mode == MODE_AUTO && !setting_for(request, KEY_MIN_SIZE)->value.is_set,
        .gpu_demanded = mode == MODE_GPU,
    };
    for (;;) {
        struct setting *gpus = setting_for(request, KEY_GPUS);
        options.gpus = (struct gpu_list){gpus->value.list, gpus->value.list_length};
        if (engine_run(&request->call, &options, outcome))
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
    request->record = (struct trace_record){
        .on_gpu = outcome->finished,
        .reason = decision.offload && !outcome->finished ? outcome->failure : decision.reason,
        .bytes_up = outcome->bytes_up,
        .bytes_down = outcome->bytes_down,
        .gpus = outcome->gpus.indices,
        .gpu_count = outcome->gpus.count,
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

    if (outcome.finished)
        return FINISHED;
    if (outcome.unfinished) {
        cpu_finish(&request->binding.library, call, outcome.unfinished, outcome.unfinished_count);
        free(outcome.unfinished);
        return FINISHED;
    }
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
    free(request->record.gpus);
    request->record.gpus = NULL;
}
