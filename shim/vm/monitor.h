/*
 * Asks the kernel whether pages are still the same memory, and whether they have been written.
 * Where it cannot tell, the answer is the bad one. For any thread.
 */
#pragma once

#include "core/os/pages.h"
#include "core/stats/obstacle.h"

struct monitored {
    struct span pages;
    uint64_t position; /* in the log of losses */
    bool was_unmapped;
};

/* Opens the watch on first use. */
enum obstacle monitor_open(bool for_writes);

/* Only for pages that the call in hand holds, or that are watched and have not been lost. */
enum obstacle monitor_begin(struct span pages, struct monitored *monitored);

/* Hears of every unmap, move or discard that has begun. If false, nothing may be trusted. */
bool monitor_catch_up(void);

/* As far as has been heard. Costs no system call. */
bool monitor_saw_unmap(struct monitored *monitored);

/* Whether their mappings are watched. Shared memory can replace one without an event. */
bool monitor_still_covers(struct span pages);

/* Arming erases the evidence of earlier writes. A write to an armed page is slow, once. */
bool monitor_protect(struct span pages);
void monitor_unprotect(struct span pages);

/* Whether all are armed and unwritten. That is quicker to tell where none was huge once armed. */
bool monitor_finds_huge(struct span pages);
bool monitor_finds_clean(struct span pages, bool had_huge);
