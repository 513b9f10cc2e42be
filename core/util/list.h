#pragma once

#include <stdlib.h>

/* Returns the list, which may have moved, with room for one more; NULL if there is none. */
static inline void *list_reserve_one(void *list, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity)
        return list;
    size_t larger = count + count / 2 + 8;
    list = realloc(list, larger * item_size);
    if (list)
        *capacity = larger;
    return list;
}
