/* Should this call go to the GPU? */
#pragma once

#include "core/reason.h"
#include "policy/settings.h"

struct decision {
    bool offload;
    enum reason reason;
};

struct decision route_decide(const struct settings *settings, const struct call *call,
                             bool rounds_to_nearest);

/* No call of this routine with a smaller m * n * k is offloaded. */
int64_t route_least_volume(const struct settings *settings, const struct call *call);
