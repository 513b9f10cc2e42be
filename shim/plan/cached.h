/* Calls with one input already on the GPU. The rest stream past it, a panel for each kernel. */
#pragma once

#include "shim/plan/plan.h"

/* cuBLAS solves for 2 to 63 columns more slowly than one by one, or than for 64. */
enum { MAX_SINGLE_SOLVES = 4, MIN_JOINT_SOLVES = 64 };

/* The columns of C, or on the right its rows, which are independent of each other. */
static inline int64_t cached_sides(const struct call *call, enum operand operand) {
    return call_acts_on_right(call, operand) ? call->m : call->n;
}

/* In sides, given room. */
int64_t cached_panel_width(const struct call *call, struct cached_input cached, int64_t tile);
