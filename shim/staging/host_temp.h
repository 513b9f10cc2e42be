/* A packed matrix in our own memory that takes C's place, for work that is all or nothing. */
#pragma once

#include "core/call/view.h"

/*
 * Returns a matrix like `original` that holds zeros or, with `filled`, a copy of it. The caller
 * frees the data, which is NULL if memory is short.
 */
struct view host_temp_new(struct view original, bool filled);

void host_temp_add(struct view sum, struct view term);

/* Writes only the triangle that `original` stores. */
void host_temp_write_back(struct view temp, struct view original);
