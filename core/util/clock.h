#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND ((int64_t)1000000000)

static inline double seconds_of(int64_t ns) {
    return (double)ns / NS_PER_SECOND;
}

static inline int64_t ns_of(double seconds) {
    return seconds < 1e9 ? (int64_t)(seconds * NS_PER_SECOND) : INT64_MAX;
}

/* Since the library was loaded. */
int64_t process_age_ns(void);

static inline int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
