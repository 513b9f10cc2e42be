/* Puts idle staging threads to sleep, and wakes them. These functions are thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_WOKEN_BY_INDEX = 31 };

/*
 * Sleeps, unless the thread with this index turns out to have work. Returns false if `timeout_ns`
 * passed first. A timeout of 0 means none.
 */
bool sleepers_join(int thread, bool (*has_work)(int thread), int64_t timeout_ns);

/* Wakes any few. Each should wake the next few, since a wake-up costs the waker microseconds. */
void sleepers_wake_some(void);

/* Wakes those whose index is under `count`, which may be at most MAX_WOKEN_BY_INDEX. */
void sleepers_wake_first(int count);

int sleepers_count(void);
void sleepers_reset_in_child(void);
