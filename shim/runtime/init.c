#include "shim/runtime/init.h"

#include <stdatomic.h>
#include <stdio.h>

#include "core/os/thread.h"
#include "core/util/clock.h"
#include "shim/runtime/gpu_lock.h"

enum { MOST_NAPS = 2000, NAP_NS = 1000000 };

static _Atomic enum readiness readiness[ENGINE_COUNT];
static atomic_int holds;
static _Thread_local bool is_starter;
static atomic_bool is_stuck;
static int64_t began_ns, spent_ns;

/* A forked child has nothing to wait for: it is refused at once. */
enum readiness start_up_readiness(enum engine engine) {
    /* While cuSOLVER starts, it holds the gate against all. */
    enum readiness now =
        readiness[ENGINE_CUSOLVER] == CUDA_STARTING ? CUDA_STARTING : readiness[engine];
    return now == CUDA_STARTING && gate_is_forked() ? CUDA_READY : now;
}

bool start_up_claim(enum engine engine) {
    enum readiness cold = CUDA_COLD;
    return atomic_compare_exchange_strong(&readiness[engine], &cold, CUDA_STARTING);
}

/* cuSOLVER needs all that the tiles do. */
void start_up_set(enum engine engine, enum readiness next) {
    if (readiness[engine] != CUDA_READY)
        readiness[engine] = next;
    if (readiness[ENGINE_TILES] != CUDA_READY)
        readiness[ENGINE_TILES] = next;
}

bool start_up_await(void) {
    for (int naps = 0; holds > 0 && !is_starter && !gate_is_forked(); naps++) {
        if (is_stuck || naps == MOST_NAPS) {
            is_stuck = true;
            return false;
        }
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
    }
    return true;
}

/* A child that inherits a half-loaded library hangs or crashes in that library's exit handlers. */
static void before_fork(void) {
    start_up_await();
}

static void watch_forks(void) {
    pthread_atfork(before_fork, NULL, NULL);
}

void start_up_hold(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    holds++;
}

void start_up_release(void) {
    holds--;
    is_stuck = false;
}

sigset_t start_up_begin(void) {
    start_up_hold();
    is_starter = true; /* the driver may itself fork */
    began_ns = clock_ns();
    gate_close_first_at_exit();
    return block_signals();
}

void start_up_end(const sigset_t *original) {
    gate_close_first_at_exit();
    gate_report_progress();
    pthread_sigmask(SIG_SETMASK, original, NULL);
    start_up_count(clock_ns() - began_ns);
    is_starter = false;
    start_up_release();
}

const char *start_up_load(struct optional_library *library) {
    if (!library->was_tried) {
        sigset_t mask = start_up_begin();
        const char *missing = library->load();
        snprintf(library->missing, sizeof library->missing, "%s", missing ? missing : "");
        start_up_end(&mask);
    }
    library->was_tried = true;
    return *library->missing ? library->missing : NULL;
}

void start_up_count(int64_t ns) {
    spent_ns += ns;
}

int64_t start_up_take_ns(void) {
    int64_t ns = spent_ns;
    spent_ns = 0;
    return ns;
}
