/*
 * Decides how many staging threads may help with a routine that runs on the host, so that they take
 * only cores that nothing else wants. These functions are thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct host_settings {
    bool is_enabled, asks_for_huge_pages, is_reproducible;
};

struct team_size {
    int64_t least, most; /* in threads besides the caller */
};

/* These two leave the caller's state as it was, and use little of its stack. */
struct host_settings host_settings(void);

/* Starts the threads for a team, and returns their number, or 0. It takes microseconds. */
int spare_threads(struct team_size size);

/* After each loss there are no spare threads for a while, which is longer if losses are common. */
void spare_threads_note_outcome(bool has_gained);
