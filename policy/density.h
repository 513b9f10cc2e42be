/* Detects a mostly-zero operand of gemm or trsm by sampling a few of its columns. */
#pragma once

#include "core/call/sparsity.h"
#include "policy/config/settings.h"

/* Describes the sparsest operand. `found` is false if the call should not take the sparse route. */
struct sparsity density_sample(const struct settings *settings, const struct call *call);
