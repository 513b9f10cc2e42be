/* A slow built-in BLAS, which is the last resort when no CPU library can run a call. */
#pragma once

#include "core/call/call.h"

/* Runs a BLAS call with plain loops. Its arguments must be valid. */
void builtin_run(const struct call *call);
