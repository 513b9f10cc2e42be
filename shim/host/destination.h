/*
 * Prepares fresh memory that a run of copies is filling from its low end, because faulting it in a
 * small page at a time takes as long as the copies do.
 *
 * Only a block that malloc has mapped on its own is prepared. Its bounds are then known, it is
 * private, and no part of it can be remapped without the rest.
 */
#pragma once

#include "core/util/rect.h"

struct destination {
    struct span block; /* empty if there is nothing to prepare */
    int64_t populated_end;
    bool has_advised;
};

/* Call this before the copy that may be the first of a run. It makes no system call. */
struct destination destination_at(const void *first);

/*
 * Call this before each copy, once the run is known to be one, with the addresses that the copy
 * writes. With threads, it faults in the next pages, but no more than the run has already filled.
 */
void destination_prepare(struct destination *destination, struct span next, int threads);
