/* How many GPUs a call should use, and how much of it each gets. */
#pragma once

#include "shim/plan/plan.h"

struct division {
    size_t count;                /* the machine's first so many cards */
    bool over_k;                 /* each computes some terms of all of C, to be summed afterwards */
    struct span parts[MAX_GPUS]; /* of k, or else of plan_extent */
    double seconds;              /* roughly */
};

/* The fastest cards must come first. With `use_all`, a card takes part whether or not that pays. */
struct division division_choose(const struct call *call, const struct machine *machine,
                                int64_t tile, bool use_all);

/* What card `index` plans. Over k, only the first card's call has beta; C is still the caller's. */
struct call division_call(const struct division *division, const struct call *call, size_t index);
struct share division_share(const struct division *division, const struct call *call, size_t index);
