/* Fills in a call's timeline from what the polling thread sees. */
#pragma once

#include "core/stats/timeline.h"
#include "shim/pipeline/upload.h"

/* It starts as zero but for the timeline. If that is NULL too, the functions do nothing. */
struct timeline_probe {
    struct timeline *timeline;
    struct track {
        int64_t busy_since_ns; /* 0 while idle */
        size_t step;
    } tracks[MAX_GPUS][TRACK_COUNT];
};

/* Looks at the executor that receives `own`. Call it whenever that executor may have moved. */
void timeline_probe_sample(struct timeline_probe *probe, const struct upload *own,
                           const struct upload *shared);

/* Ends whatever still seems busy, once the executors have stopped. */
void timeline_probe_finish(struct timeline_probe *probe, const struct upload *own, size_t count);
