/* Converts a mostly-zero operand to CSR form, exactly, on the staging threads. */
#pragma once

#include "core/call/csr.h"

/*
 * Returns false if the operand has more than `max_nonzeros`, or would not behave as the dense one
 * does, because it has a NaN, an infinity or a zero on a triangular diagonal. Otherwise the caller
 * frees `csr->block`. Hold the GPU lock.
 */
bool to_csr(const struct call *call, enum operand operand, int64_t max_nonzeros, struct csr *csr);

/* Returns the length of the longest chain of dependent unknowns in a triangular solve. */
int64_t csr_longest_chain(const struct csr *csr);
