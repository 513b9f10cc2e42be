/* Calls a CPU library's LAPACK routine, in whichever integer width it takes. */
#pragma once

#include "core/call/workspace.h"
#include "shim/cpu/library.h"

/* A routine ignores the arguments beyond its own. */
void cpu_lapack_invoke(void *routine, void *const arguments[MAX_LAPACK_ARGUMENTS]);

/* Makes the routine the library's solver, and settles the width of its integers. */
void cpu_lapack_adopt(struct cpu_library *library, void *routine, enum operation op,
                      enum element type);

/* If it cannot, it warns, and `info` is negative. */
void cpu_lapack_run(const struct cpu_library *library, const struct call *call);

/* What the library answers to a workspace query. LAPACK promises it after a call as well. */
struct workspace_answer {
    union scalar work, rwork;
    int64_t iwork;
};

/* For a valid call. False if the caller's workspace is too small. */
bool cpu_lapack_ask(const struct cpu_library *library, const struct call *call,
                    struct workspace_answer *answer);

/* Whether this thread is asking, so that the queries that come back are not the program's. */
bool cpu_lapack_is_asking(void);

/* Ends a call that a GPU has done as the library would have. */
void cpu_lapack_conclude(const struct call *call, const struct workspace_answer *answer);
