/* Builds a line or a table, and writes it in one piece, so that nothing interleaves with it. */
#pragma once

#include <stddef.h>

/* `length` reaches `size` if the text did not fit. */
struct text {
    char *buffer;
    size_t size, length;
};

__attribute__((format(printf, 2, 3))) void text_append(struct text *text, const char *format, ...);

/* Appends a JSON string, which is also safe for a terminal. A long string loses its start. */
void text_append_quoted(struct text *text, const char *string);

/*
 * Appends the text to the file at `path`, or to stderr if that is NULL. In the path, %p is the
 * process id and %r is the rank. In a parallel job, a file name with neither gets the rank as a
 * suffix. Returns 0 or an errno value.
 */
int text_write(const struct text *text, const char *path);

/*
 * Does the same, but replaces the file's contents. To protect files that are not ours, it fails
 * with EEXIST unless the file is empty or starts with the same 16 bytes as the text.
 */
int text_replace(const struct text *text, const char *path);
