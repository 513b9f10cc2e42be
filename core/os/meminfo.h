/* What /proc and /sys say of this process's memory. */
#pragma once

#include "core/util/rect.h"

/* The whole mappings that hold the pages. Empty unless all are private, anonymous and readable. */
struct span process_private_mappings(struct span pages);

/* Whether a device or another process may write its memory without touching its page tables. */
bool process_has_foreign_dma(void);

/* The least of the machine's memory, its control groups' limits and its resource limits. */
int64_t process_memory_limit(void);

/* The same, less what the machine and the groups are using and cannot reclaim. */
int64_t process_spare_memory(void);
