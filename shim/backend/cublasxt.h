/* The alternative engine: cuBLASXt gets the whole call. Only for the holder of the gate. */
#pragma once

#include "shim/backend/device_group.h"

/* False, with C's input intact, if it was not asked for, cannot serve this call, or failed. */
bool cublasxt_run(const struct call *call, const struct engine_options *options,
                  const struct device_group *group, struct outcome *outcome);
