/* Puts the settings, the cost model and the state of CUDA together, for one call. */
#pragma once

#include "policy/route.h"
#include "shim/engine/options.h"

struct verdict {
    struct decision decision;
    struct costs floors, costs; /* zero unless they were worked out */
    bool wants_timing;          /* the model should hear how it went */
    bool awaits_ratings;        /* it chose before it knew the GPUs */
};

/* Changes nothing. `always_predict` fills in the costs even if the settings decide. */
struct verdict decide_route(const struct call *call, bool rounds_to_nearest, bool always_predict,
                            enum readiness readiness);

void decide_learn(const struct call *call, const struct verdict *verdict, enum route route,
                  int64_t elapsed_ns);

struct engine_options decide_options(const struct call *call);
