/* Adds calls up, and prints the report's table. The caller provides any locking. */
#pragma once

#include "shim/report/text.h"
#include "shim/report/trace.h"

enum { SUMMARY_GPUS = 64, SUMMARY_LIBRARIES = 4, SUMMARY_BYTES = 65536 };

/* Times leave out start-up. */
struct totals {
    int64_t calls;
    double seconds, bytes, flops, floor_seconds, saved_seconds;
};

struct summary {
    struct totals rows[OPERATION_COUNT][TYPE_COUNT][ROUTE_COUNT], on_cpu[REASON_COUNT], all;
    double gpu_flops[SUMMARY_GPUS];
    double cache_counts[CACHE_EVENT_COUNT];
    bool obstacles[OBSTACLE_COUNT];
    double waited_seconds, background_seconds; /* for start-up */
    double offloadable_seconds; /* on the CPU, in calls that a GPU should do faster */
    double process_seconds;     /* for the owner to fill in */
    char libraries[SUMMARY_LIBRARIES][512];
};

void summary_add(struct summary *summary, const struct call *call,
                 const struct trace_record *record);

/* Appends the report to `text`. A buffer of SUMMARY_BYTES is always large enough. */
void summary_print(const struct summary *summary, struct text *text);
