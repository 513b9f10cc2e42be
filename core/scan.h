/* Looks through elements in memory, by their bits, so that no floating-point mode matters. */
#pragma once

#include "core/element.h"

bool elements_are_finite(enum element type, const void *start, size_t bytes);

/* Returns how many are not zero, and notes the positions of the first `room`. */
size_t elements_find_nonzeros(enum element type, const void *start, size_t count,
                              int32_t *positions, size_t room);
