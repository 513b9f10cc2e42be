/* Gives every C unit test cmocka and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/util/arith.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Returns a seeded number from 0 up to, but not including, `limit`. */
static inline int64_t draw(int64_t limit) {
    static unsigned short seed[3] = {1, 2, 3};
    return nrand48(seed) % limit;
}

static inline char draw_letter(const char *letters) {
    return letters[draw((int64_t)strlen(letters))];
}
