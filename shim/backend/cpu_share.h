/* How much of a gemm the CPU computes while the GPUs do the rest. */
#pragma once

#include "shim/backend/device_group.h"

/* Of plan_extent, and never all of it. `setting` is the option of that name. */
int64_t cpu_share_choose(const struct call *call, int setting, const struct device_group *group);

/* For any thread. */
void cpu_share_learn(const struct call *part, int64_t elapsed_ns);
