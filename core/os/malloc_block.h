/* Recognises the large blocks that glibc's malloc gives a mapping each. */
#pragma once

#include "core/util/rect.h"

/*
 * If `pointer` is what malloc returned for such a block, this returns the whole mapping. Otherwise
 * it returns an empty span. `pointer` must be readable.
 */
struct span malloc_block_at(const void *pointer);
