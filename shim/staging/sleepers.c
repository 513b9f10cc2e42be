#include "shim/staging/sleepers.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/util/arith.h"
#include "core/util/clock.h"

enum { WOKEN_BY_EACH = 2 };

static struct {
    _Alignas(64) atomic_uint wake_count;
    atomic_uint unwoken; /* a bit for each index, of which the last stands for all the others */
    atomic_int count;
} sleepers;

bool sleepers_join(int thread, bool (*has_work)(int thread), int64_t timeout_ns) {
    unsigned seen = sleepers.wake_count, bit = 1U << min64(thread, MAX_WOKEN_BY_INDEX);
    int64_t until_ns = timeout_ns ? clock_ns() + timeout_ns : 0;
    struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    sleepers.count++;
    sleepers.unwoken |= bit;
    bool timed_out = !has_work(thread) &&
                     syscall(SYS_futex, &sleepers.wake_count, FUTEX_WAIT_BITSET_PRIVATE, seen,
                             timeout_ns ? &until : NULL, NULL, bit) != 0 &&
                     errno == ETIMEDOUT;
    sleepers.unwoken &= ~bit;
    sleepers.count--;
    return !timed_out;
}

static void wake(int count, unsigned bits) {
    sleepers.wake_count++;
    syscall(SYS_futex, &sleepers.wake_count, FUTEX_WAKE_BITSET_PRIVATE, count, NULL, NULL, bits);
}

void sleepers_wake_some(void) {
    if (sleepers.count > 0)
        wake(WOKEN_BY_EACH, FUTEX_BITSET_MATCH_ANY);
}

/* Clearing the bits saves a system call for each job that begins while the threads are waking. */
void sleepers_wake_first(int count) {
    unsigned bits = sleepers.unwoken & ((1U << count) - 1);
    if (bits) {
        sleepers.unwoken &= ~bits;
        wake(INT_MAX, bits);
    }
}

int sleepers_count(void) {
    return sleepers.count;
}

void sleepers_reset_in_child(void) {
    sleepers.count = 0;
    sleepers.unwoken = 0;
}
