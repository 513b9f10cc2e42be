/* Spots a mostly-zero operand of gemm or trsm from a few of its columns. */
#pragma once

#include "core/call/sparsity.h"
#include "policy/config/settings.h"

struct sparsity density_sample(const struct settings *settings, const struct call *call);
