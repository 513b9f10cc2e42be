/*
 * There are two clocks. clock_ns is the system's, for polling and timeouts. policy_clock_ns is for
 * whatever a decision depends on: the times of calls, the age of the process and idle times. The
 * two are the same unless a test has replaced the second.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND ((int64_t)1000000000)

static inline double seconds_of(int64_t ns) {
    return (double)ns / NS_PER_SECOND;
}

static inline int64_t ns_of(double seconds) {
    return seconds < 1e9 ? (int64_t)(seconds * NS_PER_SECOND) : INT64_MAX;
}

static inline int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t policy_clock_ns(void);

/*
 * Sleeps until the policy's clock reaches `until_ns`, or until a futex wake-up on `word`. It does
 * not sleep if `word` no longer holds `seen`, and it may return early.
 */
void policy_clock_wait(atomic_uint *word, unsigned seen, int64_t until_ns);

/* Returns the time since the library was loaded, on the policy's clock. */
int64_t process_age_ns(void);

/* A test replaces the policy's clock by preloading one of these, named blasx_clock_source. */
struct clock_source {
    int64_t (*now_ns)(void); /* must be positive, and never decrease */
    void (*wait)(atomic_uint *word, unsigned seen, int64_t until_ns);
};
