/* Reads this process's mappings and memory limits from /proc and /sys. */
#pragma once

#include "core/util/rect.h"

/*
 * Returns the address range of the mappings that contain the pages. The range is empty unless all
 * of them are private, anonymous and readable.
 */
struct span process_private_mappings(struct span pages);

/* Whether a device or another process might write our memory without using our page tables. */
bool process_has_foreign_dma(void);

/* Returns the least of physical memory, the cgroup limits and the resource limits, in bytes. */
int64_t process_memory_limit(void);

/* Returns the same, less what the machine and the cgroups are using and cannot reclaim. */
int64_t process_spare_memory(void);
