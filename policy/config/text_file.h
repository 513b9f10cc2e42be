/* Reads a small text file, however an editor saved it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns the file's contents as UTF-8, for the caller to free. On failure it warns and returns
 * NULL. It warns of a missing file only if `named_by`, the variable that named it, is not NULL.
 */
char *text_file_read(const char *path, const char *named_by);

/* Decodes UTF-8 or UTF-16, with or without a byte-order mark. Returns NULL if it is not text. */
char *text_decode(const unsigned char *bytes, size_t length);

/* Terminates the next line in place, and moves `text` past it. Returns NULL after the last. */
char *text_next_line(char **text);
