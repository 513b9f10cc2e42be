#include "shim/runtime/init.h"

#include <stdatomic.h>
#include <stdio.h>

#include "core/os/fork.h"
#include "core/os/thread.h"
#include "core/util/clock.h"
#include "shim/runtime/gpu_lock.h"

enum { MAX_SLEEPS = 2000, SLEEP_NS = 1000000 };

static _Atomic enum readiness readiness[ENGINE_COUNT];
static atomic_int holds;
static _Thread_local bool is_starter;
static atomic_bool is_stuck;
static int64_t began_ns, spent_ns;

/* A forked child has nothing to wait for: it is refused at once. */
enum readiness init_readiness(enum engine engine) {
    /* While cuSOLVER starts, it holds the gate against all. */
    enum readiness now =
        readiness[ENGINE_CUSOLVER] == CUDA_STARTING ? CUDA_STARTING : readiness[engine];
    return now == CUDA_STARTING && gpu_lock_is_forked() ? CUDA_READY : now;
}

bool init_claim(enum engine engine) {
    enum readiness cold = CUDA_COLD;
    return atomic_compare_exchange_strong(&readiness[engine], &cold, CUDA_STARTING);
}

/* cuSOLVER needs all that the tiles do. */
void init_set_readiness(enum engine engine, enum readiness next) {
    if (readiness[engine] != CUDA_READY)
        readiness[engine] = next;
    if (readiness[ENGINE_TILES] != CUDA_READY)
        readiness[ENGINE_TILES] = next;
}

bool init_await(void) {
    for (int sleeps = 0; holds > 0 && !is_starter && !gpu_lock_is_forked(); sleeps++) {
        if (is_stuck || sleeps == MAX_SLEEPS) {
            is_stuck = true;
            return false;
        }
        nanosleep(&(struct timespec){0, SLEEP_NS}, NULL);
    }
    return true;
}

/* A child that inherits a half-loaded library hangs or crashes in that library's exit handlers. */
static void before_fork(void) {
    init_await();
}

static const struct fork_hooks fork_hooks = {.before = before_fork};

void init_hold(void) {
    fork_register(FORK_INIT, &fork_hooks);
    holds++;
}

void init_release(void) {
    holds--;
    is_stuck = false;
}

sigset_t init_begin(void) {
    init_hold();
    is_starter = true; /* the driver may itself fork */
    began_ns = policy_clock_ns();
    gpu_lock_register_exit_handler();
    return block_signals();
}

void init_end(const sigset_t *original) {
    gpu_lock_register_exit_handler();
    gpu_lock_heartbeat();
    pthread_sigmask(SIG_SETMASK, original, NULL);
    init_add_time(policy_clock_ns() - began_ns);
    is_starter = false;
    init_release();
}

const char *init_load_library(struct optional_library *library) {
    if (!library->was_tried) {
        sigset_t mask = init_begin();
        const char *missing = library->load();
        snprintf(library->missing, sizeof library->missing, "%s", missing ? missing : "");
        init_end(&mask);
    }
    library->was_tried = true;
    return *library->missing ? library->missing : NULL;
}

void init_add_time(int64_t ns) {
    spent_ns += ns;
}

int64_t init_take_ns(void) {
    int64_t ns = spent_ns;
    spent_ns = 0;
    return ns;
}
