/*
 * The monitor learns from the kernel whether pages have been unmapped or written. It uses
 * userfaultfd for unmap events and write protection, and PAGEMAP_SCAN to find written pages.
 *
 * Where it cannot tell, it reports the pages as changed. Any thread may use it, but the owner of a
 * struct monitored must keep other threads away from that struct.
 */
#pragma once

#include "core/os/pages.h"
#include "core/stats/obstacle.h"

struct monitored {
    struct span pages;
    uint64_t position; /* how much of the unmap log has been checked */
    bool was_unmapped;
};

/*
 * Opens the monitor on first use. Returns what prevents monitoring, or OBSTACLE_NONE. Set
 * `for_writes` if writes must be seen too, which needs a newer kernel.
 */
enum obstacle monitor_open(bool for_writes);

/*
 * Starts monitoring the pages. They must belong to an operand of the current call, or be monitored
 * and still mapped, since other memory may be part-way through being discarded.
 */
enum obstacle monitor_begin(struct span pages, struct monitored *monitored);

/*
 * Waits until every unmap, move or discard that has begun is in the unmap log. If it returns false,
 * no monitored pages may be trusted.
 */
bool monitor_catch_up(void);

/* Returns whether the log so far names any of the pages. This makes no system call. */
bool monitor_saw_unmap(struct monitored *monitored);

/*
 * Returns whether the pages' mappings are still monitored. Shared memory can replace a mapping
 * without causing an event.
 */
bool monitor_still_covers(struct span pages);

/*
 * Write-protecting pages erases the record of earlier writes to them. A write to a protected page
 * still succeeds, but the first one is slow.
 */
bool monitor_protect(struct span pages);
void monitor_unprotect(struct span pages);

/* Returns whether any of the pages is huge. Ask just after protecting them. */
bool monitor_finds_huge(struct span pages);

/*
 * Returns whether all the pages are protected and unwritten. `had_huge` is the answer that
 * monitor_finds_huge gave; without huge pages a faster scan will do.
 */
bool monitor_finds_clean(struct span pages, bool had_huge);
