#include "core/util/warn.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WARNINGS = 32, LONGEST_LINE = 1024 };

static atomic_int written;

int warn_count(void) {
    return written;
}

bool warn_is_muted(void) {
    return written > MAX_WARNINGS;
}

static void write_line(const char *format, va_list arguments) {
    if (warn_is_muted())
        return;

    char line[LONGEST_LINE] = "blasx: ";
    size_t length = strlen(line);
    if (written++ < MAX_WARNINGS)
        vsnprintf(line + length, sizeof line - length, format, arguments);
    else
        snprintf(line + length, sizeof line - length, "further warnings are not shown");

    /* Values come from files and variables, and must not break the line or drive the terminal. */
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';

    /* Stdio is avoided: the program may hold stderr's lock or have changed its orientation. */
    ssize_t ignored = write(STDERR_FILENO, line, length);
    (void)ignored;
}

void warn_user(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void warn_once(atomic_bool *warned, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!atomic_exchange(warned, true))
        write_line(format, arguments);
    va_end(arguments);
}
