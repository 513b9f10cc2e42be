/* Predicts a call's time, by playing its plans against a machine's rates. */
#pragma once

#include "shim/plan/plan.h"

/* What a kernel costs a card, as the operations that a large gemm would do in that time. */
double simulate_kernel_work(const struct call *kernel, const struct gpu_profile *profile);

/* One plan for each of the machine's cards. */
double simulate_plans(const struct plan *plans, enum element type, const struct machine *machine);
