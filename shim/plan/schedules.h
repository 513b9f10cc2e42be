/* The order of work for each operation. False if none fits the target's memory. */
#pragma once

#include "shim/plan/builder.h"

/* cuBLAS falls well short of its speed on narrower ones. */
enum { NARROWEST_PANEL = 256 };

bool schedule_gemm(struct builder *builder, const struct call *call, struct rect share,
                   const struct plan_target *target);
bool schedule_trsm(struct builder *builder, const struct call *call, struct rect share,
                   const struct plan_target *target);
