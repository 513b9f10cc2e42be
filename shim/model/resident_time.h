/* The time of a call with one input already on the GPU, either dense or in CSR form. */
#pragma once

#include "core/call/sparsity.h"
#include "shim/plan/machine.h"

/* Both are on the machine's first card. */
double resident_dense_seconds(const struct call *call, enum operand operand,
                              const struct machine *machine);

/* `speed` is the card's beside an H200's, on which this was fitted. Compression comes on top. */
double resident_csr_seconds(const struct call *call, const struct sparsity *sparsity,
                            const struct machine *machine, double speed, int64_t tile);
double csr_conversion_seconds(const struct call *call, const struct sparsity *sparsity,
                              const struct machine *machine);
