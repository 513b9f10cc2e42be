/* Our own engine: a team's plans, through the pipeline. Only for the holder of the gate. */
#pragma once

#include "shim/backend/device_group.h"
#include "shim/cuda/sparse.h"

/* The caller frees the outcome's `unfinished`. */
void tiles_run(const struct call *call, const struct engine_options *options,
               struct device_group *group, struct outcome *outcome);

/* The same for a team that is prepared, whose plans it frees. */
void tiles_execute(const struct call *call, struct device_group *group, struct gpu_sparse *sparse,
                   struct outcome *outcome);
