/* Should this call go to the GPU? */
#pragma once

#include "core/stats/reason.h"
#include "core/stats/route.h"
#include "policy/config/settings.h"
#include "policy/history.h"

/* No smaller call is worth timing: any CPU is done before a GPU has begun. */
#define ROUTE_MIN_AUTO_VOLUME ((int64_t)128 * 128 * 128)

/* Nor is one, up to the size of a call that the CPU has done this quickly. */
#define ROUTE_TOO_QUICK_NS 60000

struct decision {
    bool offload;
    enum reason reason;
    bool is_by_cost;  /* the settings leave the call to route_by_cost */
    bool starts_cuda; /* in the background */
};

struct decision route_decide(const struct settings *settings, const struct call *call,
                             bool rounds_to_nearest);

/* No call of this routine with a smaller call_volume is offloaded. */
int64_t route_min_volume(const struct settings *settings, const struct call *call);

struct start_up {
    enum readiness readiness;
    double process_seconds;
    double forgone_seconds;          /* what a GPU would have saved on earlier calls */
    bool has_cublas, needs_cusolver; /* what makes up the wait, unless all is ready */
};

struct decision route_by_cost(struct costs costs, struct start_up start_up);
