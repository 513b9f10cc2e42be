/*
 * Chooses between sending pinned inputs directly and staging them anyway. The link is slow to read
 * from the cores' caches, and only a timing shows whether a small input is cached. So both ways are
 * timed at the start of each round of like calls, and the faster serves the rest of the round.
 */
#pragma once

#include "core/call/call.h"

enum {
    DIRECT_TRIAL_COUNT = 16,
    DIRECT_TIMINGS = 3, /* of each way, in a round */
};

struct direct_trial {
    /* Calls that differ in any of these are not compared. */
    struct call_shape {
        int64_t op, type, side, uplo, trans_a, trans_b, m, n, k, bytes_up, is_pinned[OPERAND_COUNT];
    } shape;
    int calls;                              /* in this round */
    int64_t elapsed_ns[2 * DIRECT_TIMINGS]; /* direct, and then staged */
};

/* It starts as zero. */
struct direct_tuner {
    struct direct_trial trials[DIRECT_TRIAL_COUNT];
    size_t added;
};

/* The trial for calls like this one. It is NULL where staging cannot win; the other two accept
 * that. */
struct direct_trial *direct_trial_for(struct direct_tuner *tuner, const struct call *call,
                                      const bool is_pinned[OPERAND_COUNT], int64_t bytes_up,
                                      int64_t staging_threads);

bool direct_is_chosen(const struct direct_trial *trial);

/* Records a call that went the chosen way. */
void direct_trial_add(struct direct_trial *trial, int64_t elapsed_ns);
