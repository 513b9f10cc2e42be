#include "policy/history.h"

#include <stdatomic.h>

enum {
    RETRY_AFTER_CALLS = 50, /* a path is retried after this many of its calls' worth of time */
    MIN_TYPICAL_EDGE = 128, /* a thinner call says little about other shapes */
};

/*
 * For an untimed shape, the ratio of time to floor is taken to be `at_best`, or `of_typical` times
 * the ratio that other shapes had, whichever is larger.
 */
static const double at_best[] = {[PATH_CPU] = 1, [PATH_GPU] = 1.25, [PATH_RESIDENT] = 1.25};
static const double of_typical[] = {[PATH_CPU] = 0.5, [PATH_GPU] = 1, [PATH_RESIDENT] = 1};

/* There are two size classes for each power of two. */
static uint64_t size_class(int64_t size) {
    int top = 63 - __builtin_clzll((uint64_t)size);
    return (uint64_t)(2 * top) + (top > 0 && (size >> (top - 1) & 1));
}

static uint64_t shape_of(const struct call *call) {
    const uint64_t fields[] = {call->op + 1U,
                               call->type,
                               size_class(call->m),
                               size_class(call->n),
                               size_class(call->k),
                               (call->trans_a == 'N') + 2U * (call->trans_b == 'N') +
                                   4U * (call->side == 'L') + 8U * call_reads_output(call) +
                                   16U * call->wants_vectors};
    uint64_t shape = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        shape = shape << 8 | fields[i];
    return shape;
}

static struct shape_record *record_for(struct timing_history *history, uint64_t shape) {
    return &history->records[shape * 0x9E3779B97F4A7C15 >> (64 - SHAPE_RECORD_BITS)];
}

/* One slow call may be chance, so the faster of the two counts. */
static double ratio_of(const struct samples *samples, double if_untimed) {
    double latest = samples->latest, earlier = samples->earlier;
    return smaller(latest > 0 ? latest : if_untimed, earlier > 0 ? earlier : if_untimed);
}

static double predicted_ratio(struct timing_history *history, const struct call *call,
                              enum path path, double floor) {
    const struct samples *typical = &history->typical[call->type][path];
    double usual =
        call_is_lapack(call) ? 0 : ratio_of(typical, path == PATH_CPU ? typical->latest : 0);
    double ratio = larger(at_best[path], of_typical[path] * usual);
    uint64_t shape = shape_of(call);
    const struct shape_record *record = record_for(history, shape);
    if (record->shape != shape)
        return ratio;
    ratio = ratio_of(&record->samples[path], ratio);
    return record->seconds_since_timed[path] > RETRY_AFTER_CALLS * ratio * floor
               ? smaller(ratio, at_best[path])
               : ratio;
}

struct costs history_predict(struct timing_history *history, const struct call *call,
                             struct costs floors) {
    struct costs costs;
    for (enum path path = 0; path < PATH_COUNT; path++)
        costs.of[path] =
            floors.of[path] *
            (history ? predicted_ratio(history, call, path, floors.of[path]) : at_best[path]);
    return costs;
}

static void add_sample(struct samples *samples, double ratio) {
    samples->earlier = atomic_exchange(&samples->latest, (float)ratio);
}

void history_add(struct timing_history *history, const struct call *call, struct costs floors,
                 enum path path, double seconds) {
    uint64_t shape = shape_of(call);
    struct shape_record *record = record_for(history, shape);
    if (atomic_exchange(&record->shape, shape) != shape)
        for (enum path each = 0; each < PATH_COUNT; each++)
            record->samples[each].latest = record->samples[each].earlier =
                record->seconds_since_timed[each] = 0;
    add_sample(&record->samples[path], seconds / floors.of[path]);
    for (enum path each = 0; each < PATH_COUNT; each++)
        record->seconds_since_timed[each] =
            each == path ? 0 : record->seconds_since_timed[each] + (float)seconds;
    /* A solver's speed depends too much on its size to say anything of other calls. */
    if (!call_is_lapack(call) && min64(call->m, min64(call->n, call->k)) >= MIN_TYPICAL_EDGE)
        add_sample(&history->typical[call->type][path], seconds / floors.of[path]);
}
