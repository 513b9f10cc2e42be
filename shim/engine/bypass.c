#include "shim/engine/bypass.h"

#include "core/arith.h"

enum {
    TRIAL_COUNT = 16,
    TIMINGS = 3,           /* of each way, at the start of a round */
    CALLS_PER_ROUND = 128, /* so the slower way costs about 1% */
    FEWEST_THREADS = 4,    /* fewer copy more slowly than the link at its worst */
};

#define MOST_CACHED_BYTES (64 * MIB)
#define CLEAR_GAIN 0.95 /* staging keeps the cores busy too */

struct bypass_trial {
    enum operation op;
    int64_t m, n, k, bytes, calls;
    int64_t elapsed_ns[2 * TIMINGS]; /* bypassing, and then staging */
};

struct bypass_trial *bypass_trial_for(const struct call *call, int64_t pinned_input_bytes,
                                      int64_t staging_threads) {
    static struct bypass_trial trials[TRIAL_COUNT];
    static size_t added;
    if (pinned_input_bytes == 0 || pinned_input_bytes > MOST_CACHED_BYTES ||
        staging_threads < FEWEST_THREADS)
        return NULL;
    for (struct bypass_trial *trial = trials; trial < trials + TRIAL_COUNT; trial++)
        if (trial->op == call->op && trial->m == call->m && trial->n == call->n &&
            trial->k == call->k && trial->bytes == pinned_input_bytes)
            return trial;
    struct bypass_trial *oldest = &trials[added++ % TRIAL_COUNT];
    *oldest =
        (struct bypass_trial){call->op, call->m, call->n, call->k, .bytes = pinned_input_bytes};
    return oldest;
}

static double median(const int64_t ns[TIMINGS]) {
    _Static_assert(TIMINGS == 3, "this is the median of three");
    return (double)clamp64(ns[0], min64(ns[1], ns[2]), max64(ns[1], ns[2]));
}

bool bypass_is_chosen(const struct bypass_trial *trial) {
    if (!trial)
        return true;
    if (trial->calls < 2 * TIMINGS)
        return trial->calls < TIMINGS;
    return median(trial->elapsed_ns + TIMINGS) > CLEAR_GAIN * median(trial->elapsed_ns);
}

void bypass_learn(struct bypass_trial *trial, int64_t elapsed_ns) {
    if (!trial)
        return;
    if (trial->calls < 2 * TIMINGS)
        trial->elapsed_ns[trial->calls] = elapsed_ns;
    trial->calls = (trial->calls + 1) % CALLS_PER_ROUND;
}
