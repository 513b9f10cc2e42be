/*
 * Faults in the pages of a fresh output while the staging threads have nothing to copy. Otherwise
 * several copying threads would fault on the same huge page, and each would zero a page for it.
 *
 * There is one range at a time, so the first three functions need the GPU lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Offers the range to idle threads. Returns false if it is small or seems to be mapped already. */
bool prefault_begin(char *start, size_t bytes, bool backwards);

/* Returns whether prefaulting has got past the memory from `start` up to `end`. */
bool prefault_is_past(const char *start, const char *end);

/* Drops what is left, and waits until no thread is touching the range. */
void prefault_end(void);

/* Any thread may call these. prefault_help does one piece, and returns false if none was left. */
bool prefault_is_supported(void);
bool prefault_has_work(void);
bool prefault_help(void);

void prefault_reset_in_child(void);
