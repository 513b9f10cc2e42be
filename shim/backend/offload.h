/* Runs a call on the GPUs, and has the CPU compute any part of it that they do not. */
#pragma once

#include "shim/backend/backend.h"
#include "shim/cpu/library.h"

/*
 * The call must be valid and have arithmetic to do. After STATUS_FAILED no input has changed.
 * After STATUS_PARTLY_DONE the CPU has already done the rest, so the result is in place. This is
 * thread-safe, and concurrent calls take turns.
 */
enum status offload(struct attempt *attempt, const struct cpu_library *library);
