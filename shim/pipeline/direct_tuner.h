/*
 * Chooses between uploading pinned inputs directly and staging them anyway. The link is slow to
 * read from the cores' caches, and only a timing shows whether a small input is cached. So both
 * methods are timed at the start of each round of similar calls, and the faster serves the rest of
 * the round. A tuner is not thread-safe.
 */
#pragma once

#include "core/call/call.h"

enum {
    DIRECT_TRIAL_COUNT = 16,
    DIRECT_TIMINGS = 3, /* of each method, in a round */
};

struct direct_trial {
    /* Calls that differ in any of these are not compared. */
    struct call_shape {
        int64_t op, type, side, uplo, trans_a, trans_b, m, n, k, bytes_up, is_pinned[OPERAND_COUNT];
    } shape;
    int calls;                              /* in this round */
    int64_t elapsed_ns[2 * DIRECT_TIMINGS]; /* direct, and then staged */
};

/* A tuner starts zeroed. */
struct direct_tuner {
    struct direct_trial trials[DIRECT_TRIAL_COUNT];
    size_t added;
};

/*
 * Returns the trial for calls like this one, or NULL where staging cannot win. The next two
 * functions accept NULL.
 */
struct direct_trial *direct_trial_for(struct direct_tuner *tuner, const struct call *call,
                                      const bool is_pinned[OPERAND_COUNT], int64_t bytes_up,
                                      int64_t staging_threads);

bool direct_is_chosen(const struct direct_trial *trial);

/* Records the time of a call that used the method that direct_is_chosen gave. */
void direct_trial_add(struct direct_trial *trial, int64_t elapsed_ns);
