/* Runs a gemm or a trsm with a mostly-zero operand through cuSPARSE, on the fastest GPU. */
#pragma once

#include "shim/backend/backend.h"

/* It declines where a dense route is predicted to be faster, or has a resident copy. */
extern const struct backend sparse_backend;

/* Loads cuSPARSE on first use. Returns NULL, or what is missing. */
const char *sparse_load(struct channel *channel);
