#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)

static inline void check(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "not so: %s\n", what);
        _exit(1);
    }
}
