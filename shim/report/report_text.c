#include "shim/report/report_text.h"

#include <inttypes.h>
#include <locale.h>

#include "shim/report/advice.h"

enum { REASONS_SHOWN = 4, UNTRACED_SHOWN = 8 };

static void print_row(struct text *text, const struct call *routine, enum route route,
                      const struct totals *row) {
    double seconds = larger(row->seconds + row->nested_seconds, 1e-9);
    text_append(text, "%c%-7s %-6s %9" PRId64 " %10.3f %9.3f %9.1f", element_letter(routine->type),
                operation_name(routine->op), route_name(route), row->calls, row->seconds,
                row->bytes / 1e9, row->flops / seconds / 1e9);
    if (row->floor_seconds > 0)
        text_append(text, " %7.0f%%", 100 * row->floor_seconds / seconds);
    else
        text_append(text, " %8s", "-");
    if (route == ROUTE_CPU)
        text_append(text, " %9s\n", "-");
    else
        text_append(text, " %9.3f\n", row->saved_seconds);
}

static void print_untraced(const struct summary *summary, struct text *text) {
    bool shown[SUMMARY_UNTRACED] = {false};
    for (int count = 0; count < UNTRACED_SHOWN; count++) {
        const struct untraced_totals *top = NULL;
        for (size_t i = 0; i < SUMMARY_UNTRACED && summary->untraced[i].calls; i++)
            if (!shown[i] && (!top || summary->untraced[i].seconds > top->seconds))
                top = &summary->untraced[i];
        if (!top)
            return;
        shown[top - summary->untraced] = true;
        text_append(text, "%-8s %-6s %9" PRId64 " %10.3f   ", top->name, route_name(ROUTE_CPU),
                    top->calls, top->seconds);
        if (top->reason == REASON_NOT_COVERED)
            text_append(text, "not covered\n");
        else
            text_append(text, "%" PRId64 " %s\n", top->calls_sped_up,
                        top->reason == REASON_UNBLOCKED ? "in blocks" : "on threads");
    }
}

static void print_table(const struct summary *summary, struct text *text) {
    text_append(text, "%-8s %-6s %9s %10s %9s %9s %8s %9s\n", "routine", "route", "calls",
                "seconds", "GB moved", "GFLOP/s", "of floor", "saved s");
    for (struct call routine = {0}; routine.op < OPERATION_COUNT; routine.op++)
        for (routine.type = 0; routine.type < TYPE_COUNT; routine.type++)
            for (enum route route = 0; route < ROUTE_COUNT; route++)
                if (summary->rows[routine.op][routine.type][route].calls)
                    print_row(text, &routine, route,
                              &summary->rows[routine.op][routine.type][route]);
    print_untraced(summary, text);
    text_append(text, "%-25s %10.3f waited for, %.3f in the background\n", "start-up",
                summary->waited_seconds, summary->background_seconds);
}

/* Returns whether any GPU computed. */
static bool print_gpus(const struct summary *summary, struct text *text) {
    double total = 0;
    for (size_t i = 0; i < SUMMARY_GPUS; i++)
        total += summary->gpu_flops[i];
    for (size_t i = 0; i < SUMMARY_GPUS; i++)
        if (summary->gpu_flops[i] > 0)
            text_append(text, "GPU %zu did %.0f%% of the offloaded work.\n", i,
                        100 * summary->gpu_flops[i] / total);
    return total > 0;
}

static void print_cache_counts(struct text *text, const char *what, double hits, double misses,
                               double invalidations) {
    if (hits + misses + invalidations > 0)
        text_append(text, "%s: %.0f hits, %.0f misses, %.0f invalidations.\n", what, hits, misses,
                    invalidations);
}

static void print_caches(const struct summary *summary, struct text *text) {
    const double *counts = summary->cache_counts;
    print_cache_counts(text, "Pins", counts[PIN_HIT], counts[PIN_MISS], counts[PIN_INVALIDATION]);
    print_cache_counts(text, "Resident copies", counts[RESIDENT_HIT], counts[RESIDENT_MISS],
                       counts[RESIDENT_INVALIDATION]);
    for (enum obstacle obstacle = OBSTACLE_NONE + 1; obstacle < OBSTACLE_COUNT; obstacle++) {
        struct obstacle_words words = obstacle_words(obstacle);
        if (summary->obstacles[obstacle])
            text_append(text, "Not kept, as %s: %s.\n  Fix: %s\n", words.name, words.meaning,
                        words.fix);
    }
}

static void print_reasons(const struct summary *summary, struct text *text) {
    bool shown[REASON_COUNT] = {false};
    for (int count = 0; count < REASONS_SHOWN; count++) {
        enum reason top = REASON_NONE;
        for (enum reason reason = 0; reason < REASON_COUNT; reason++)
            if (!shown[reason] && summary->on_cpu[reason].calls > summary->on_cpu[top].calls)
                top = reason;
        if (top == REASON_NONE)
            return;
        shown[top] = true;
        text_append(text, "On the CPU as %s: %" PRId64 " calls, %.3f s (%s).\n", reason_name(top),
                    summary->on_cpu[top].calls, summary->on_cpu[top].seconds, reason_meaning(top));
    }
}

static void print_gpu_potential(const struct summary *summary, struct text *text) {
    double share =
        smaller(summary->all.offloadable_seconds / larger(summary->process_seconds, 1e-9), 0.99);
    text_append(text,
                "Calls that a GPU should do faster took %.0f%% of the time, so one could give at "
                "most %.1fx.\n",
                100 * share, 1 / (1 - share));
}

void report_print(const struct summary *summary, struct text *text) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), saved = plain ? uselocale(plain) : NULL;
    text_append(text, "blasx: %" PRId64 " calls took %.3f s of %.3f s\n", summary->all.calls,
                smaller(summary->all.seconds + summary->waited_seconds, summary->process_seconds),
                summary->process_seconds);
    print_table(summary, text);
    if (summary->forked_processes > 0)
        text_append(text, "Forked processes included: %" PRId64 ". Their times are added up.\n",
                    summary->forked_processes);
    bool used_gpus = print_gpus(summary, text);
    print_caches(summary, text);
    print_reasons(summary, text);
    for (size_t i = 0; i < SUMMARY_LIBRARIES && *summary->libraries[i]; i++) {
        text_append(text, "CPU library: ");
        text_append_quoted(text, summary->libraries[i]);
        text_append(text, "\n");
    }
    if (!used_gpus)
        print_gpu_potential(summary, text);
    advice_print(summary, text);
    if (plain) {
        uselocale(saved);
        freelocale(plain);
    }
}
