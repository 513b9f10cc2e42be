/* The time that the sparse route takes. */
#pragma once

#include "shim/plan/plan.h"

/* On the machine's first card. `speed` is that card's beside an H200's, on which this was fitted.
 */
double sparse_seconds(const struct call *call, const struct sparsity *sparsity,
                      const struct machine *machine, double speed, int64_t tile);
