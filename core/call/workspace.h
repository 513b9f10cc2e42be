/* The workspaces that a LAPACK routine takes. The GPU needs none, but the rules still hold. */
#pragma once

#include "core/call/lapack.h"

/* In elements. */
struct workspace {
    int64_t work, rwork, iwork;
};

bool workspace_is_queried(const struct call *call);

/* The least that LAPACK documents for a valid call. `rwork` counts only where it has a length. */
struct workspace workspace_documented(const struct call *call);

/* Whether the caller gave as much as is documented, or as its library would ask for. */
bool workspace_suffices(const struct call *call, struct workspace asked);
