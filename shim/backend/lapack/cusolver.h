/*
 * Runs a LAPACK call on the fastest GPU, by following its recipe. After a failure every input is as
 * it was. These back ends leave `info` and the workspaces alone.
 */
#pragma once

#include "shim/backend/backend.h"

/* The first is for a solve whose factors are to be resident. */
extern const struct backend cusolver_resident_backend, cusolver_backend;

/* Loads cuSOLVER on first use. Returns NULL, or why it cannot be used. */
const char *solver_load(struct channel *channel);
