/* Predicts the time of a LAPACK call on the machine's first card, copies included. */
#pragma once

#include "core/call/call.h"
#include "shim/plan/machine.h"

double lapack_seconds(const struct call *call, const struct machine *machine);
