/* Grows an array on the heap. */
#pragma once

#include <stdlib.h>

/*
 * Makes space for one more item, and returns the list, which may have moved. If memory is short, it
 * returns NULL and the old list stays valid.
 */
static inline void *list_reserve_one(void *list, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity)
        return list;
    size_t larger = count + count / 2 + 8;
    list = realloc(list, larger * item_size);
    if (list)
        *capacity = larger;
    return list;
}
