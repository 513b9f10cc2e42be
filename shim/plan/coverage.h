/* Tracks which parts of a matrix have been uploaded to a device buffer. */
#pragma once

#include <stddef.h>

#include "core/util/rect.h"

struct coverage {
    struct rect *list; /* disjoint */
    size_t count, capacity;
};

/* Finds a rectangle of `wanted` that is not covered. Returns false if all of it is covered. */
bool coverage_find_gap(const struct coverage *coverage, struct rect wanted, struct rect *gap);

/* Marks `gap`, which must not be covered yet, as covered. Returns false if memory is short. */
bool coverage_add(struct coverage *coverage, struct rect gap);
