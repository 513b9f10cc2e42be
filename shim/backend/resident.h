/* Runs a call on a resident copy, which it may first make. Only for the holder of the gate. */
#pragma once

#include "shim/backend/device_group.h"

/* False, with C untouched, if another route should try. True also if there is no GPU for it. */
bool resident_run(const struct call *call, const struct engine_options *options,
                  struct outcome *outcome);

/* Only finds or makes the copy, and puts its GPUs first. On false, gather the team anew. */
bool resident_obtain(const struct call *call, const struct engine_options *options,
                     struct device_group *group, struct outcome *outcome);

/* Seals the options' habit, before anything is read for a copy. False if that cannot be trusted. */
bool resident_protect(struct gpu *gpu, const struct call *call,
                      const struct engine_options *options);
