/* Runs a BLAS call on a resident copy of one input, which it may first have to make. */
#pragma once

#include "shim/backend/backend.h"

extern const struct backend resident_backend;

/*
 * Finds or makes the resident copy, and makes its GPUs the group's members. If this returns false,
 * the group is fit only to be released.
 */
bool resident_obtain(struct attempt *attempt, struct device_group *group);

/*
 * Write-protects the input that is to be resident, which must be done before any of it is read.
 * Returns false if a write could go unseen.
 */
bool resident_protect(const struct attempt *attempt, const struct worker *worker);
