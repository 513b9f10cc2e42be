#include "tests/integration/programs/manual_clock.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/util/clock.h"

enum { NS_PER_READING = 1000, POLL_US = 100 };

static _Atomic int64_t now = NS_PER_SECOND;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wait {
    atomic_uint *word; /* NULL while the reaper is not waiting */
    unsigned seen;
    int64_t until_ns;
} reaper;

static int64_t read_clock(void) {
    return atomic_fetch_add(&now, NS_PER_READING) + NS_PER_READING;
}

static bool goes_on(struct wait wait) {
    return wait.word && *wait.word == wait.seen && now < wait.until_ns;
}

static void publish(struct wait wait) {
    pthread_mutex_lock(&lock);
    reaper = wait;
    pthread_mutex_unlock(&lock);
}

static void wait_until(atomic_uint *word, unsigned seen, int64_t until_ns) {
    struct wait wait = {word, seen, until_ns};
    publish(wait);
    while (goes_on(wait))
        usleep(POLL_US);
    publish((struct wait){0});
}

const struct clock_source blasx_clock_source = {read_clock, wait_until};

void manual_clock_advance(int64_t ns) {
    now += ns;
}

/* Returns the time at which it next has work. */
static int64_t await_reaper(void) {
    for (;; usleep(POLL_US)) {
        pthread_mutex_lock(&lock);
        int64_t until_ns = goes_on(reaper) ? reaper.until_ns : 0;
        pthread_mutex_unlock(&lock);
        if (until_ns)
            return until_ns;
    }
}

void manual_clock_idle(int64_t ns) {
    int64_t end = now + ns;
    for (int64_t due = await_reaper(); now < end; due = await_reaper())
        now = due < end ? due : end;
}

#ifdef AS_SYSTEM_CLOCK
/* The pipeline measures how fast each GPU is by the system's clock. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    int64_t ns = read_clock();
    *time = (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    return 0;
}
#endif
