/*
 * Schedules a call that has one input cached on the GPU. The other operands are streamed, one panel
 * for each kernel.
 */
#pragma once

#include "shim/plan/plan.h"

/*
 * cuBLAS's trsm is slow on 2 to 63 right-hand sides. So up to 4 are solved one by one, and the
 * others in that range are padded to 64.
 */
enum { MAX_SINGLE_SOLVES = 4, MIN_JOINT_SOLVES = 64 };

/* Returns the number of right-hand sides: C's columns, or its rows if the input is on the right. */
static inline int64_t cached_sides(const struct call *call, enum operand operand) {
    return call_acts_on_right(call, operand) ? call->m : call->n;
}

/* Returns the number of right-hand sides in a panel, if device memory is ample. */
int64_t cached_panel_width(const struct call *call, struct cached_input cached, int64_t tile);
