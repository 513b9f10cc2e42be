/*
 * Maps the pages of a fresh output while the staging threads have nothing to copy. Left to the
 * copies, several threads would fault on the same huge page, and each would clear one for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For the thread that runs the call. Returns false, and does nothing, if the pages exist. */
bool prefault_begin(char *start, size_t bytes, bool backwards);

/* Whether the memory from `start` up to `end` has been seen to. */
bool prefault_is_past(const char *start, const char *end);

/* Drops what is left, and waits until no thread is touching the range. */
void prefault_end(void);

/* For any thread. */
bool prefault_is_supported(void);
bool prefault_has_work(void);
bool prefault_help(void);
