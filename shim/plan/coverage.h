/* Which parts of a matrix a device buffer holds so far. */
#pragma once

#include <stddef.h>

#include "core/util/rect.h"

struct coverage {
    struct rect *list; /* disjoint */
    size_t count, capacity;
};

/* Finds a rectangle of `wanted` that is not covered. False if all of it is. */
bool coverage_find_gap(const struct coverage *coverage, struct rect wanted, struct rect *gap);

/* `gap` must not be covered yet. False if memory is short. */
bool coverage_add(struct coverage *coverage, struct rect gap);
