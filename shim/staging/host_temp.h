/*
 * A host temporary is a packed matrix in our own memory that takes C's place, or saves its input,
 * so that a failure cannot leave C partly written.
 */
#pragma once

#include "core/call/view.h"

/*
 * Returns a matrix like `original` that holds zeros or, with `filled`, a copy of it. The caller
 * frees the data, which is NULL if memory is short.
 */
struct view host_temp_new(struct view original, bool filled);

/* Adds one temporary to another of the same shape. */
void host_temp_add(struct view sum, struct view term);

/* Copies the temporary to `original`, writing only the triangle that `original` stores. */
void host_temp_write_back(struct view temp, struct view original);
