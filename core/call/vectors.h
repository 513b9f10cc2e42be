/* Turns a level-2 call, whatever its increments, into the level-3 call with one column. */
#pragma once

#include "core/call/call.h"

/* Vectors that cannot be used where they lie are copied. False if there is no room for that. */
bool vectors_pack(const struct call *call, struct call *packed);

/* Frees the copies. If `packed` has been run, its result first goes to the call's own C. */
void vectors_unpack(const struct call *call, const struct call *packed, bool has_run);
