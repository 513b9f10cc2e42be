/* Describes one call to ?copy, and makes it, alone or on a team of threads. */
#pragma once

#include "core/util/rect.h"

/* As in BLAS, `data` is the lowest address even if the increment is negative. */
struct strided {
    char *data;
    int64_t increment;
};

struct vector_copy {
    int64_t count, element_size;
    struct strided from, to;
};

enum { CACHE_LINE_BYTES = 64 };

/* Returns the addresses from the vector's lowest element to its highest. */
struct span vector_copy_addresses(const struct vector_copy *copy, struct strided vector);

/* Returns how many cache lines the copy reads and writes, which is what its time depends on. */
int64_t vector_copy_lines(const struct vector_copy *copy);

/* Whether the result is the same in whatever order the elements are copied. */
bool vector_copy_is_divisible(const struct vector_copy *copy);

/* Copies the elements in order, as the reference BLAS does. */
void vector_copy_in_order(const struct vector_copy *copy);

/* Makes a divisible copy with the help of some threads. Returns what team_run does. */
int vector_copy_on_team(const struct vector_copy *copy, int threads);
