/* Writes one call's timeline in Chrome's trace format. */
#pragma once

#include "core/stats/timeline.h"

/* Replaces what `path` holds, as text_replace does. Returns 0 or an errno value. */
int timeline_write(const char *path, const struct call *call, int64_t start_ns, int64_t end_ns,
                   const struct timeline *timeline);
