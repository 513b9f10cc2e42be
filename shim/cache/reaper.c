#include "shim/cache/reaper.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/os/caller_state.h"
#include "core/os/thread.h"
#include "core/util/clock.h"
#include "shim/cache/csr_cache.h"
#include "shim/cache/matrix_cache.h"
#include "shim/cache/pin_cache.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/staging/backup.h"

enum {
    ROUND_NS = 10000000,
    REST_PER_SWEEP = 50, /* so that scanning takes 2% of one core at most */
    FORK_NAP_NS = 200000,
    MOST_FORK_NAPS = 50000,
};

/* A fork copies every pinned page at once. */
#define MOST_PINNED_AT_FORK (64 * MIB)

static _Atomic int64_t release_ns = INT64_MAX, next_round_ns;
static atomic_uint wake_count;
static atomic_int forks_waiting;

static bool keeps_anything(void) {
    return pins_bytes() > 0 || residents_exist() || habits_any_sealed();
}

static void tidy(void) {
    if (forks_waiting > 0)
        pins_drop_all();
    pins_tidy();
    residents_tidy();
}

static void release_all(void) {
    release_ns = INT64_MAX;
    habits_give_up_all();
    pins_drop_all();
    sparse_cache_clear();
    devices_release_buffers();
    backup_release();
}

/* A call in progress sees to these things itself. */
static void tidy_between_calls(void) {
    struct gpu_visit visit;
    if (!gate_try_enter())
        return;
    if (gpu_visit_begin(&visit)) {
        if (clock_ns() >= release_ns)
            release_all();
        tidy();
        gpu_visit_end(&visit);
    }
    gate_leave();
}

static int64_t next_need_ns(void) {
    return max64(keeps_anything() ? 0 : release_ns, clock_ns() + ROUND_NS);
}

static void *janitor_main(void *unused) {
    pthread_setname_np(pthread_self(), "blasx-tidy");
    for (int64_t next_sweep_ns = 0;;) {
        unsigned seen = wake_count;
        next_round_ns = INT64_MAX; /* so that a call that ends just now wakes us */
        int64_t until = next_need_ns();
        next_round_ns = until;
        struct timespec deadline = {until / NS_PER_SECOND, until % NS_PER_SECOND};
        syscall(SYS_futex, &wake_count, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
                FUTEX_BITSET_MATCH_ANY);

        int64_t started = clock_ns();
        if (habits_any_sealed() && started >= next_sweep_ns) {
            habits_sweep();
            next_sweep_ns = started + REST_PER_SWEEP * (clock_ns() - started);
        }
        if (keeps_anything() || started >= release_ns)
            tidy_between_calls();
    }
    return unused;
}

static void before_fork(void) {
    if (pins_bytes() <= MOST_PINNED_AT_FORK || gate_is_forked())
        return;
    struct caller_state state;
    caller_state_save(&state);
    forks_waiting++;
    for (int naps = 0; pins_bytes() > MOST_PINNED_AT_FORK && naps < MOST_FORK_NAPS; naps++) {
        tidy_between_calls();
        nanosleep(&(struct timespec){0, FORK_NAP_NS}, NULL);
    }
    forks_waiting--;
    caller_state_restore(&state);
}

void janitor_before_call(void) {
    tidy();
}

void janitor_after_call(int64_t idle_ns) {
    static bool has_started;
    tidy();
    int64_t now = clock_ns();
    release_ns = idle_ns && idle_ns < INT64_MAX - now ? now + idle_ns : INT64_MAX;
    if (!has_started && next_need_ns() < INT64_MAX) {
        has_started = thread_start(NULL, janitor_main, NULL);
        if (has_started)
            pthread_atfork(before_fork, NULL, NULL);
        else
            pins_drop_all(); /* nobody would see their memory go */
    }
    if (next_need_ns() < next_round_ns) {
        wake_count++;
        syscall(SYS_futex, &wake_count, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}
