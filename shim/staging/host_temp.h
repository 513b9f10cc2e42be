/* A packed matrix in our own memory that takes C's place, for work that is all or nothing. */
#pragma once

#include "core/call/call.h"

/* Zeros, or with `filled` what C holds. The caller frees the data, which is NULL without room. */
struct matrix host_temp_new(const struct call *call, bool filled);

void host_temp_add(const struct call *call, struct matrix sum, struct matrix term);
void host_temp_write_to_output(const struct call *call, struct matrix host_temp);
