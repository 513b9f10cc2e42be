#pragma once

#include "core/call/call.h"

/* Runs a valid call with plain loops: the last resort of a machine with no BLAS at all. */
void builtin_run(const struct call *call);
