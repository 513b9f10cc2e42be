/* Predicts the time of a call with one input already on the first card, dense or in CSR form. */
#pragma once

#include "core/call/sparsity.h"
#include "shim/plan/machine.h"

/* `operand` is the input that is resident. The time includes copying the others. */
double resident_dense_seconds(const struct call *call, enum operand operand,
                              const struct machine *machine);

/*
 * `speed` is the card's speed relative to the one that the profile describes. The time leaves out
 * converting the input to CSR, which csr_conversion_seconds gives.
 */
double resident_csr_seconds(const struct call *call, const struct sparsity *sparsity,
                            const struct machine *machine, double speed, int64_t tile);
double csr_conversion_seconds(const struct call *call, const struct sparsity *sparsity,
                              const struct machine *machine);
