#include "shim/report/summary.h"

#include <string.h>

#include "core/call/flop_count.h"
#include "core/util/clock.h"

static void add_totals(struct totals *sum, struct totals term) {
    sum->calls += term.calls;
    sum->seconds += term.seconds;
    sum->nested_seconds += term.nested_seconds;
    sum->offloadable_seconds += term.offloadable_seconds;
    sum->bytes += term.bytes;
    sum->flops += term.flops;
    sum->floor_seconds += term.floor_seconds;
    sum->saved_seconds += term.saved_seconds;
}

static void add_library(struct summary *summary, const char *path) {
    for (size_t i = 0; i < SUMMARY_LIBRARIES && path; i++) {
        char *known = summary->libraries[i];
        if (!*known)
            memcpy(known, path, strnlen(path, sizeof summary->libraries[i] - 1));
        if (strncmp(known, path, sizeof summary->libraries[i] - 1) == 0)
            return;
    }
}

void summary_add(struct summary *summary, const struct call *call,
                 const struct trace_record *record) {
    const struct call_stats *stats = &record->stats;
    bool computes = record->reason != REASON_INVALID && record->reason != REASON_TRIVIAL &&
                    record->reason != REASON_QUERY;
    double nested = seconds_of(record->wall.nested_ns),
           alone = seconds_of(record->elapsed_ns) - seconds_of(stats->start_up_ns);
    /* This is under 1 if other threads were in calls too. */
    double share = record->elapsed_ns > 0
                       ? (seconds_of(record->wall.own_ns) + nested) / seconds_of(record->elapsed_ns)
                       : 1;
    struct totals term = {.calls = 1,
                          .seconds = larger(share * alone - nested, 0),
                          .nested_seconds = nested,
                          .bytes = (double)stats->traffic.up + (double)stats->traffic.down,
                          .flops = computes ? call_flops(call) : 0};
    if (record->route == ROUTE_CPU) {
        if (record->gpu_ns > 0 && seconds_of(record->gpu_ns) < share * alone)
            term.offloadable_seconds = term.seconds;
        add_totals(&summary->on_cpu[record->reason], term);
    } else {
        term.floor_seconds = seconds_of(stats->floor_ns);
        term.saved_seconds = share * (seconds_of(record->cpu_ns) - alone);
    }
    add_totals(&summary->rows[call->op][call->type][record->route], term);
    add_totals(&summary->all, term);
    for (size_t i = 0; i < stats->gpus.count; i++)
        if (stats->gpus.indices[i] >= 0 && stats->gpus.indices[i] < SUMMARY_GPUS)
            summary->gpu_flops[stats->gpus.indices[i]] += term.flops * stats->shares[i] / MILLION;
    for (enum cache_event event = 0; event < CACHE_EVENT_COUNT; event++)
        summary->cache_counts[event] += (double)record->cache_stats.counts[event];
    summary->obstacles[record->cache_stats.obstacle] = true;
    summary->waited_seconds += share * seconds_of(stats->start_up_ns);
    summary->background_seconds += seconds_of(stats->background_ns);
    add_library(summary, record->cpu_library);
}

/* Once the list is full, a new routine still counts in the totals. */
void summary_add_untraced(struct summary *summary, const struct untraced_call *call) {
    struct totals term = {.calls = 1, .seconds = seconds_of(call->wall_ns)};
    static const enum reason reasons[] = {[NOT_COVERED] = REASON_NOT_COVERED,
                                          [ON_CALLER] = REASON_MEMORY_BOUND,
                                          [ON_THREADS] = REASON_MEMORY_BOUND,
                                          [UNBLOCKED] = REASON_UNBLOCKED,
                                          [BLOCKED] = REASON_UNBLOCKED};
    add_totals(&summary->on_cpu[reasons[call->handling]], term);
    add_totals(&summary->all, term);
    for (size_t i = 0; i < SUMMARY_UNTRACED; i++) {
        struct untraced_totals *row = &summary->untraced[i];
        if (!*row->name)
            memcpy(row->name, call->routine, strnlen(call->routine, sizeof row->name - 1));
        if (strcmp(row->name, call->routine) == 0) {
            row->reason = reasons[call->handling];
            row->calls++;
            row->calls_sped_up += call->handling == ON_THREADS || call->handling == BLOCKED;
            row->seconds += term.seconds;
            return;
        }
    }
}
