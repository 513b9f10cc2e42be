/* Makes plans. The caller frees a plan with plan_free. After a failure there is nothing to free. */
#pragma once

#include "core/call/view.h"
#include "shim/plan/plan.h"

/* Plans one GPU's share of a call. Returns false if no plan fits the target. */
bool plan_make(const struct call *call, struct share share, const struct plan_target *target,
               struct plan *plan);

/* Makes a plan that only uploads the region, to the start of the arena. */
bool plan_upload(enum element type, struct region region, struct plan *plan);

/*
 * Makes a plan that only uploads or downloads a host matrix, as operand C. On the device the matrix
 * is at the start of the arena, with leading dimension `ld`. For a triangular matrix, the plan
 * moves little more than the triangle.
 */
bool plan_transfer(struct view host, enum queue queue, int64_t ld, struct plan *plan);
