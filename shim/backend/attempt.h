/* One try at a call on the GPUs, from taking the gate to leaving it. */
#pragma once

#include "shim/backend/options.h"

struct attempt {
    struct call call;
    struct engine_options options;
    struct outcome *outcome;
    bool lists_absent_gpu;
    int64_t start_up_ns;
    int64_t for_cpu; /* of plan_extent. If the CPU should take any, nothing has been done yet. */
};

/* Takes a struct attempt. C may be left partly written. */
void attempt_on_gpus(void *argument);
