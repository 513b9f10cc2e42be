/* Adds calls up for the report. The caller provides any locking. */
#pragma once

#include "core/call/uncovered.h"
#include "shim/report/trace.h"

enum { SUMMARY_GPUS = 64, SUMMARY_LIBRARIES = 4, SUMMARY_UNTRACED = 256 };

/* Times are wall time, as in wall_time.h, and leave out start-up. */
struct totals {
    int64_t calls;
    double seconds, nested_seconds, bytes, flops, floor_seconds, saved_seconds;
    double offloadable_seconds; /* on the CPU, in calls that a GPU should do faster */
};

/* Says what became of a call that has no line in the trace. */
enum handling {
    NOT_COVERED,
    ON_CALLER, /* these two are for a copy or a norm */
    ON_THREADS,
    UNBLOCKED, /* and these for trsyl */
    BLOCKED,
};

struct untraced_call {
    const char *routine;
    enum handling handling;
    int64_t wall_ns;
};

struct untraced_totals {
    char name[MAX_UNCOVERED_NAME];
    enum reason reason;
    int64_t calls, calls_sped_up;
    double seconds;
};

/* A summary holds no pointer, so processes can share one. */
struct summary {
    struct totals rows[OPERATION_COUNT][TYPE_COUNT][ROUTE_COUNT], on_cpu[REASON_COUNT], all;
    struct untraced_totals untraced[SUMMARY_UNTRACED];
    double gpu_flops[SUMMARY_GPUS];
    double cache_counts[CACHE_EVENT_COUNT];
    bool obstacles[OBSTACLE_COUNT];
    double waited_seconds, background_seconds; /* for start-up */
    char libraries[SUMMARY_LIBRARIES][512];

    /* These are for the owner to fill in. */
    double process_seconds; /* summed over the processes */
    int64_t forked_processes;
    bool times_uncovered;
};

void summary_add(struct summary *summary, const struct call *call,
                 const struct trace_record *record);
void summary_add_untraced(struct summary *summary, const struct untraced_call *call);
