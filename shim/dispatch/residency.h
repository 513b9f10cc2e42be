/* Which input of a call would be worth keeping on a GPU, if it recurs unchanged. */
#pragma once

#include "policy/history.h"
#include "shim/cache/reuse_tracker.h"

struct residency_candidate {
    struct reuse reuse;    /* its id is 0 if there is none */
    double floor, seconds; /* of the call, with that input resident */
    uint64_t to_probe;     /* a habit that has earned that: this one, or a better one that lags */
};

/* Whether the settings and the sizes allow it, wherever the matrix lies. */
bool residency_is_possible(const struct call *call, enum operand operand);

/*
 * Notes a use of each that would help, and returns the one that has come furthest. With no
 * `history`, the call is bound for the GPUs, and only their ratings count.
 */
struct residency_candidate residency_best_candidate(const struct call *call,
                                                    struct timing_history *history,
                                                    struct costs floors);
