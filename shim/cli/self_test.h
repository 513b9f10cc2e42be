/* Checks one routine's result on the GPUs against the CPU library's, for `blasx doctor`. */
#pragma once

#include "core/call/call.h"

/* Runs a small call on the GPUs and on the CPU. Returns NULL, or what went wrong. */
const char *self_test_routine(enum operation op, enum element type);
