/* Puts the settings, the cost model and the state of CUDA together, for one call. */
#pragma once

#include "policy/route.h"
#include "shim/backend/options.h"

struct routing {
    struct decision decision;
    struct costs floors, costs; /* zero unless they were worked out */
    bool wants_timing;          /* the model should hear how it went */
    bool awaits_ratings;        /* it chose before it knew the GPUs */
    bool is_weighed;            /* the settings left it to the costs */
    double if_started_seconds;  /* on the GPUs, if only start-up keeps it from them; else 0 */
    struct reuse reuse;         /* of the input that should be resident */
    bool only_if_resident;
};

/* Changes nothing. `always_predict` fills in the costs even if the settings decide. */
struct routing decide_route(const struct call *call, bool rounds_to_nearest, bool always_predict,
                            enum readiness readiness);

/* Notes which inputs recur, and revises the verdict if one should be resident. */
void decide_residence(const struct call *call, struct routing *routing, enum readiness readiness);

void decide_learn(const struct call *call, const struct routing *routing, enum path path,
                  int64_t elapsed_ns);

struct engine_options decide_options(const struct call *call);
