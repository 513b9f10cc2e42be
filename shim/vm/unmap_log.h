/*
 * Logs the monitored address ranges that were unmapped, moved or discarded. Any thread may read it.
 *
 * A thread of ours writes the log from userfaultfd's events. The thread that caused an event sleeps
 * until the event is read, perhaps while holding the allocator's lock. So our thread takes no lock,
 * allocates nothing and never exits.
 */
#pragma once

#include "core/util/rect.h"

/* Starts the thread. It has its own descriptor table, so the program cannot close its copy. */
bool unmap_log_start(int userfaultfd);

/* Waits until every event that the thread has read is logged, and returns the log's length. */
uint64_t unmap_log_flush(void);

/*
 * Returns whether an entry from `*position` on may overlap the pages, and moves `*position` to the
 * end of the log.
 */
bool unmap_log_includes(struct span pages, uint64_t *position);
