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

/* These two leave the caller's state as it was, and use little of its stack. */
struct host_settings host_settings(void);

/* Returns the number for a team, up to `wanted`, and starts the threads. It takes microseconds. */
int spare_threads(int64_t wanted);

/* After each loss there are no spare threads for a while, which is longer if losses are common. */
void spare_threads_note_outcome(bool has_gained);
