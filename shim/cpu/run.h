/* Runs a call, or what is left of one, in a CPU library. */
#pragma once

#include "shim/cpu/library.h"

/* Runs the whole call. An invalid one goes to the library's error handler. */
void cpu_run(const struct cpu_library *library, const struct call *call);

/*
 * Computes the `unfinished` parts of C, which must still hold their input. It may reorder the list.
 * A part of a triangular C must contain the whole diagonal square of its columns, or none of it.
 */
void cpu_finish(const struct cpu_library *library, const struct call *call, struct rect *unfinished,
                size_t count);
