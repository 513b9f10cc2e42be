/* Turns a level-2 call, whatever its increments, into the level-3 call with one column. */
#pragma once

#include "core/call/call.h"

/*
 * Sets `packed` to the level-3 call, and copies any vector that is strided or must be conjugated.
 * Returns false if memory is short. Otherwise the caller must call vectors_unpack afterwards.
 */
bool vectors_pack(const struct call *call, struct call *packed);

/* Frees the copies. If `has_run`, it first copies the result back to the original call's C. */
void vectors_unpack(const struct call *call, const struct call *packed, bool has_run);
