/*
 * Checks the workspace that a caller gives to LAPACK. A GPU does not use it, but a call with too
 * little must still fail as it would in the CPU library.
 */
#pragma once

#include "core/call/lapack.h"

/* The lengths are in elements. */
struct workspace {
    int64_t work, rwork, iwork;
};

/* Whether the call is a workspace query, which has a length of -1. */
bool workspace_is_queried(const struct call *call);

/*
 * Returns the minimum lengths that LAPACK documents for a valid call. The result's `rwork` has a
 * meaning only if the routine takes LRWORK.
 */
struct workspace workspace_documented(const struct call *call);

/* Whether each length reaches the documented minimum or the CPU library's answer, `asked`. */
bool workspace_suffices(const struct call *call, struct workspace asked);
