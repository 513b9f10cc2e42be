/* Predicts a call's time by a discrete-event simulation of its plans at a machine's rates. */
#pragma once

#include "shim/plan/plan.h"

/* Returns a kernel's cost, as the operations that a large gemm would do in the same time. */
double simulate_kernel_work(const struct call *kernel, const struct gpu_profile *profile);

/* Returns the time in seconds. `plans` has one plan for each of the machine's cards. */
double simulate_plans(const struct plan *plans, enum element type, const struct machine *machine);
