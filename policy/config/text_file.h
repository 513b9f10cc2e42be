/* Reads a small text file, however an editor saved it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The file as UTF-8, for the caller to free; or NULL, after a warning. A missing file is worth a
 * warning only if `named_by`, a variable's name, is not NULL.
 */
char *text_file_read(const char *path, const char *named_by);

/* From UTF-8 or UTF-16, with or without a byte-order mark. NULL if it is not text. */
char *text_decode(const unsigned char *bytes, size_t length);

/* Cuts off the next line in place, and moves `text` past its ending. NULL after the last. */
char *text_next_line(char **text);
