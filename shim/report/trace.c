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
static void format_line(struct text *line, const struct call *call, bool transposed,
                        const struct trace_record *record) {
    append(line, "{\"routine\":\"%c%s\",\"route\":\"%s\",\"reason\":\"%s\"",
           element_letter(call->type), operation_name(call->op), record->on_gpu ? "gpu" : "cpu",
           reason_name(record->reason));
    append(line, ",\"m\":%" PRId64 ",\"n\":%" PRId64 ",\"k\":%" PRId64,
           transposed ? call->n : call->m, transposed ? call->m : call->n, call->k);
    append(line, ",\"seconds\":%" PRId64 ".%09" PRId64, record->elapsed_ns / NS_PER_SECOND,
           record->elapsed_ns % NS_PER_SECOND);
    append(line, ",\"bytes_up\":%" PRId64 ",\"bytes_down\":%" PRId64 ",\"gpus\":[",
           record->bytes_up, record->bytes_down);
    for (size_t i = 0; i < record->gpu_count; i++)
        append(line, i ? ",%d" : "%d", record->gpus[i]);
    append(line, "],\"pid\":%d}\n", getpid());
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
