/*
 * A log of the watched addresses that were unmapped, moved or discarded, and the thread that writes
 * it. Whoever does such a thing sleeps until that thread has read of it, perhaps holding the
 * allocator's lock. So it takes no lock, allocates nothing and never ends.
 */
#pragma once

#include "core/util/rect.h"

/* The thread keeps the descriptor in a table of its own, where the program cannot close it. */
bool unmap_log_start(int userfaultfd);

/* Waits until all that the thread has read is in the log, and returns the log's length. */
uint64_t unmap_log_flush(void);

/* Whether the log names any of the pages from `position` on. Moves that to the log's end. */
bool unmap_log_includes(struct span pages, uint64_t *position);
