/* Calls a CPU library's LAPACK routine, in whichever integer width it takes. */
#pragma once

#include "core/call/workspace.h"
#include "shim/cpu/library.h"

/* Calls the routine with every entry of `arguments`. It ignores those beyond its own. */
void cpu_lapack_invoke(void *routine, void *const arguments[MAX_LAPACK_ARGUMENTS]);

/* Sets the library's `solver`. If its integer width was a guess, this probes the routine for it. */
void cpu_lapack_adopt(struct cpu_library *library, void *routine, enum operation op,
                      enum element type);

/* Runs the call, converting integers as needed. If it cannot, it warns and sets `info` to -1. */
void cpu_lapack_run(const struct cpu_library *library, const struct call *call);

/* The answer to a workspace query. LAPACK also leaves it in the workspaces after a real call. */
struct workspace_answer {
    union scalar work, rwork;
    int64_t iwork;
};

/* Makes the workspace query for a valid call. Returns false if the caller gave too little. */
bool cpu_lapack_ask(const struct cpu_library *library, const struct call *call,
                    struct workspace_answer *answer);

/* Whether this thread is in a query of ours, so that calls it leads to are not the program's. */
bool cpu_lapack_is_asking(void);

/* After a GPU has done a call, this stores the workspace sizes and `info` as the library would. */
void cpu_lapack_conclude(const struct call *call, const struct workspace_answer *answer);
