/* Checks a call's arguments as the reference BLAS and LAPACK do. */
#pragma once

#include "core/call/call.h"

/*
 * Returns the Fortran position of the first invalid argument, or 0 for a valid call. The lengths
 * of LAPACK's workspaces are left to workspace.h.
 */
int call_invalid_argument(const struct call *call);
