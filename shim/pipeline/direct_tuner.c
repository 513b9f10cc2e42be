#include "shim/pipeline/direct_tuner.h"

#include <string.h>

#include "core/util/arith.h"

enum {
    CALLS_PER_ROUND = 128, /* so the slower method costs about 1% */
    MIN_THREADS = 4,       /* fewer copy more slowly than the link at its worst */
};

#define MAX_TUNED_BYTES (64 * MIB)    /* larger inputs do not stay in the CPU's caches */
#define MAX_SHARE_OF_DIRECT_TIME 0.95 /* staging keeps the cores busy too */

struct direct_trial *direct_trial_for(struct direct_tuner *tuner, const struct call *call,
                                      const bool is_pinned[OPERAND_COUNT], int64_t bytes_up,
                                      int64_t staging_threads) {
    bool a = is_pinned[OPERAND_A], b = is_pinned[OPERAND_B], c = is_pinned[OPERAND_C];
    if (!(a || b || (c && call_reads_output(call))) || bytes_up > MAX_TUNED_BYTES ||
        staging_threads < MIN_THREADS)
        return NULL;
    struct call_shape shape = {call->op,      call->type,    call->side, call->uplo,
                               call->trans_a, call->trans_b, call->m,    call->n,
                               call->k,       bytes_up,      {a, b, c}};
    for (struct direct_trial *trial = tuner->trials; trial < tuner->trials + DIRECT_TRIAL_COUNT;
         trial++)
        if (memcmp(&trial->shape, &shape, sizeof shape) == 0)
            return trial;
    struct direct_trial *oldest = &tuner->trials[tuner->added++ % DIRECT_TRIAL_COUNT];
    *oldest = (struct direct_trial){.shape = shape};
    return oldest;
}

static double median(const int64_t ns[DIRECT_TIMINGS]) {
    _Static_assert(DIRECT_TIMINGS == 3, "this is the median of three");
    return (double)clamp64(ns[0], min64(ns[1], ns[2]), max64(ns[1], ns[2]));
}

bool direct_is_chosen(const struct direct_trial *trial) {
    if (!trial)
        return true;
    if (trial->calls < 2 * DIRECT_TIMINGS)
        return trial->calls < DIRECT_TIMINGS;
    return median(trial->elapsed_ns + DIRECT_TIMINGS) >
           MAX_SHARE_OF_DIRECT_TIME * median(trial->elapsed_ns);
}

void direct_trial_add(struct direct_trial *trial, int64_t elapsed_ns) {
    if (!trial)
        return;
    if (trial->calls < 2 * DIRECT_TIMINGS)
        trial->elapsed_ns[trial->calls] = elapsed_ns;
    trial->calls = (trial->calls + 1) % CALLS_PER_ROUND;
}
