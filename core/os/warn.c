#include "core/os/warn.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/os/descriptor.h"
#include "core/os/stack.h"

enum { MAX_WARNINGS = 32, LONGEST_LINE = 1024 };

/* Signals are blocked while a warning is written, so one that finds a pipe full is dropped. */
enum { FULL_PIPE_MS = 1000 };

static atomic_int written;

int warn_count(void) {
    return written;
}

void warn_mute(void) {
    written = MAX_WARNINGS + 1;
}

bool warn_is_muted(void) {
    return written > MAX_WARNINGS;
}

struct warning {
    const char *format;
    va_list arguments;
};

static void write_line(void *argument) {
    struct warning *warning = argument;
    char line[LONGEST_LINE] = "blasx: ";
    size_t length = strlen(line);
    if (written++ < MAX_WARNINGS)
        // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the caller has started it
        vsnprintf(line + length, sizeof line - length, warning->format, warning->arguments);
    else
        snprintf(line + length, sizeof line - length, "further warnings are not shown");

    /* Values come from files and variables, and must not break the line or drive the terminal. */
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';

    /* Stdio is avoided: the program may hold stderr's lock or have changed its orientation. */
    if (descriptor_is_inherited(STDERR_FILENO) &&
        poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, FULL_PIPE_MS) != 0)
        descriptor_write(STDERR_FILENO, line, length);
}

void warn_user(const char *format, ...) {
    struct warning warning = {.format = format};
    va_start(warning.arguments, format);
    if (!warn_is_muted())
        on_temporary_stack(write_line, &warning);
    va_end(warning.arguments);
}

void warn_once(atomic_bool *warned, const char *format, ...) {
    struct warning warning = {.format = format};
    va_start(warning.arguments, format);
    if (!atomic_exchange(warned, true) && !warn_is_muted())
        on_temporary_stack(write_line, &warning);
    va_end(warning.arguments);
}
