/* Compresses a mostly-zero operand exactly, on the staging threads. */
#pragma once

#include "core/call/csr.h"

/*
 * False if it has more than `most` nonzeros, or would not act as the dense one does: for a NaN or
 * an infinity, or a zero on a factor's diagonal. Otherwise the caller frees `csr->block`.
 */
bool to_csr(const struct call *call, enum operand operand, int64_t max_nonzeros, struct csr *csr);

/* The most unknowns of a factor that wait for each other in turn. */
int64_t csr_longest_chain(const struct csr *csr);
