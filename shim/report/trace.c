#include "shim/report/trace.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "core/os/ranks.h"
#include "core/util/clock.h"
#include "shim/report/text.h"

/* Only integers are formatted, so the program's locale cannot change the decimal point. */
static void append_seconds(struct text *line, const char *name, int64_t ns) {
    text_append(line, ",\"%s\":%" PRId64 ".%09" PRId64, name, ns / NS_PER_SECOND,
                ns % NS_PER_SECOND);
}

static void append_any_seconds(struct text *line, const char *name, int64_t ns) {
    if (ns > 0)
        append_seconds(line, name, ns);
}

static void append_count(struct text *line, const char *name, int64_t count) {
    text_append(line, ",\"%s\":%" PRId64, name, count);
}

static void append_share(struct text *line, const char *before, int millionths) {
    text_append(line, "%s%d.%06d", before, millionths / MILLION, millionths % MILLION);
}

static void append_gpu_details(struct text *line, const struct work *work) {
    static const char *const engines[ENGINE_COUNT] = {"tiles", "cublasxt", "cusparse", "cusolver"};
    text_append(line, ",\"engine\":\"%s\"", engines[work->engine]);
    for (size_t i = 0; i < work->gpus.count; i++)
        append_share(line, i ? "," : ",\"shares\":[", work->shares[i]);
    append_share(line, "],\"cpu_share\":", work->cpu_share);
    if (work->engine == ENGINE_CUBLASXT)
        return;
    append_count(line, "bytes_read", work->traffic.read);
    append_count(line, "bytes_direct", work->traffic.direct);
    append_count(line, "bytes_between_gpus", work->traffic.between_peers);
    append_seconds(line, "predicted_seconds", work->predicted_ns);
    append_seconds(line, "floor_seconds", work->floor_ns);
    if (work->engine == ENGINE_CUSPARSE)
        append_count(line, "nonzeros", work->nonzeros);
}

static void append_reuse(struct text *line, const struct reuse *reuse) {
    for (enum reuse_event event = 0; event < REUSE_EVENT_COUNT; event++)
        if (reuse->counts[event])
            append_count(line, reuse_event_name(event), reuse->counts[event]);
    if (reuse->obstacle)
        text_append(line, ",\"obstacle\":\"%s\"", obstacle_words(reuse->obstacle).name);
}

static void format_line(struct text *line, const struct call *call, bool transposed,
                        const struct trace_record *record) {
    const struct work *work = &record->work;
    text_append(line, "{\"routine\":\"%c%s\",\"route\":\"%s\",\"reason\":\"%s\"",
                element_letter(call->type), operation_name(call->op), route_name(record->route),
                reason_name(record->reason));
    append_count(line, "m", transposed ? call->n : call->m);
    append_count(line, "n", transposed ? call->m : call->n);
    append_count(line, "k", call->k);
    if (call->wants_vectors)
        append_count(line, "vectors", 1);
    append_seconds(line, "seconds", record->elapsed_ns);
    append_count(line, "bytes_up", work->traffic.up);
    append_count(line, "bytes_down", work->traffic.down);
    text_append(line, ",\"gpus\":[");
    for (size_t i = 0; i < work->gpus.count; i++)
        text_append(line, i ? ",%d" : "%d", work->gpus.indices[i]);
    text_append(line, "]");
    if (work->gpus.count > 0)
        append_gpu_details(line, work);
    append_reuse(line, &record->reuse);
    append_any_seconds(line, "cpu_seconds", record->cpu_ns);
    append_any_seconds(line, "gpu_seconds", record->gpu_ns);
    append_any_seconds(line, "start_up_seconds", work->start_up_ns);
    append_any_seconds(line, "background_seconds", work->background_ns);
    if (record->cpu_library) {
        text_append(line, ",\"cpu_library\":");
        text_append_quoted(line, record->cpu_library);
    }
    if (ranks_of_process().rank != NO_RANK)
        append_count(line, "rank", ranks_of_process().rank);
    append_seconds(line, "process_seconds", record->process_ns);
    text_append(line, ",\"pid\":%d}\n", getpid());
}

int trace_write(const char *path, const struct call *call, bool transposed,
                const struct trace_record *record) {
    char buffer[PIPE_BUF]; /* a longer write to a pipe could be split */
    struct text line = {buffer, sizeof buffer, 0};
    format_line(&line, call, transposed, record);
    return text_write(&line, path);
}
