#include "shim/report/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"

/* `length` reaches the buffer's size if the text did not fit. */
struct text {
    char buffer[PATH_MAX];
    size_t length;
};

__attribute__((format(printf, 2, 3))) static void append(struct text *text, const char *format,
                                                         ...) {
    if (text->length >= sizeof text->buffer)
        return;
    va_list arguments;
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(text->buffer + text->length,
                                      sizeof text->buffer - text->length, format, arguments);
    va_end(arguments);
}

/* Only integers are formatted, so the program's locale cannot change the decimal point. */
static void append_seconds(struct text *line, const char *name, int64_t ns) {
    append(line, ",\"%s\":%" PRId64 ".%09" PRId64, name, ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

static void append_share(struct text *line, const char *before, int millionths) {
    append(line, "%s%d.%06d", before, millionths / MILLION, millionths % MILLION);
}

static void append_gpu_details(struct text *line, const struct work *work) {
    append(line, ",\"engine\":\"%s\"", work->engine == ENGINE_TILES ? "tiles" : "cublasxt");
    for (size_t i = 0; i < work->gpus.count; i++)
        append_share(line, i ? "," : ",\"shares\":[", work->shares[i]);
    append_share(line, "],\"cpu_share\":", work->cpu_share);
    if (work->engine != ENGINE_TILES)
        return;
    append(line, ",\"bytes_read\":%" PRId64 ",\"bytes_between_gpus\":%" PRId64, work->traffic.read,
           work->traffic.between_peers);
    append_seconds(line, "predicted_seconds", work->predicted_ns);
}

static void format_line(struct text *line, const struct call *call, bool transposed,
                        const struct trace_record *record) {
    append(line, "{\"routine\":\"%c%s\",\"route\":\"%s\",\"reason\":\"%s\"",
           element_letter(call->type), operation_name(call->op), record->on_gpu ? "gpu" : "cpu",
           reason_name(record->reason));
    append(line, ",\"m\":%" PRId64 ",\"n\":%" PRId64 ",\"k\":%" PRId64,
           transposed ? call->n : call->m, transposed ? call->m : call->n, call->k);
    append_seconds(line, "seconds", record->elapsed_ns);
    const struct work *work = &record->work;
    append(line, ",\"bytes_up\":%" PRId64 ",\"bytes_down\":%" PRId64 ",\"gpus\":[",
           work->traffic.up, work->traffic.down);
    for (size_t i = 0; i < work->gpus.count; i++)
        append(line, i ? ",%d" : "%d", work->gpus.indices[i]);
    append(line, "]");
    if (work->gpus.count > 0)
        append_gpu_details(line, work);
    append(line, ",\"pid\":%d}\n", getpid());
}

/* Opened for each line: programs close descriptors that are not theirs, and fork. */
static int open_for_line(const char *pattern) {
    struct text path;
    path.length = 0;
    for (; *pattern; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p') {
            append(&path, "%d", getpid());
            pattern++;
        } else if (path.length < sizeof path.buffer) {
            path.buffer[path.length++] = *pattern;
        }
    }
    if (path.length >= sizeof path.buffer) {
        errno = ENAMETOOLONG;
        return -1;
    }
    path.buffer[path.length] = '\0';
    /* Non-blocking only for the open, which would wait for a FIFO's reader. */
    int descriptor =
        open(path.buffer, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    return descriptor;
}

int trace_write(const char *path, const struct call *call, bool transposed,
                const struct trace_record *record) {
    struct text line;
    line.length = 0;
    format_line(&line, call, transposed, record);
    if (line.length >= sizeof line.buffer)
        return EOVERFLOW;

    int descriptor = path ? open_for_line(path) : STDERR_FILENO;
    if (descriptor < 0)
        return errno;
    /* A single write, so that lines from several threads and processes do not interleave. */
    int error = TEMP_FAILURE_RETRY(write(descriptor, line.buffer, line.length)) < 0 ? errno : 0;
    if (path)
        close(descriptor);
    return error;
}
