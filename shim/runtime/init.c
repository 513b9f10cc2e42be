#include "shim/runtime/init.h"

#include <stdatomic.h>
#include <stdio.h>

#include "core/os/fork.h"
#include "core/os/thread.h"
#include "core/util/clock.h"
#include "shim/runtime/gpu_lock.h"

enum { MAX_WAIT_NS = 2000000000, SLEEP_NS = 1000000 };

static _Atomic enum readiness readiness[ENGINE_COUNT];
static _Atomic int64_t starting_since_ns;
static atomic_int holds;
static _Thread_local bool is_starter;
static atomic_bool is_stuck;
static atomic_bool has_run[ENGINE_COUNT][OPERATION_COUNT][TYPE_COUNT];

/* A forked child counts as ready. It has nothing to wait for, since its calls are refused. */
enum readiness init_readiness(enum engine engine) {
    /* cuSOLVER's start-up holds the GPU lock, so every engine would have to wait for it. */
    enum readiness now =
        readiness[ENGINE_CUSOLVER] == CUDA_STARTING ? CUDA_STARTING : readiness[engine];
    return now == CUDA_STARTING && gpu_lock_is_forked() ? CUDA_READY : now;
}

/* A child that inherits a half-loaded library hangs or crashes in that library's exit handlers. */
static void before_fork(void) {
    init_await(MAX_WAIT_NS);
}

/* The thread that was about to start CUDA does not exist in the child. */
static void reset_in_child(void) {
    holds = is_starter;
    for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
        if (readiness[engine] == CUDA_STARTING)
            readiness[engine] = cuda_is_started() ? CUDA_READY : CUDA_COLD;
}

static const struct fork_hooks fork_hooks = {before_fork, reset_in_child};

void init_forget(void) {
    for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
        readiness[engine] = CUDA_COLD;
}

bool init_claim(enum engine engine) {
    fork_register(FORK_INIT, &fork_hooks);
    enum readiness cold = CUDA_COLD;
    bool claimed = atomic_compare_exchange_strong(&readiness[engine], &cold, CUDA_STARTING);
    if (claimed)
        starting_since_ns = policy_clock_ns();
    return claimed;
}

int64_t init_starting_ns(void) {
    int64_t began = starting_since_ns;
    return began ? policy_clock_ns() - began : 0;
}

/* Starting any engine also starts all that the tile engine needs. */
void init_set_readiness(enum engine engine, enum readiness next) {
    fork_register(FORK_INIT, &fork_hooks);
    if (readiness[engine] == CUDA_COLD && next == CUDA_STARTING)
        starting_since_ns = policy_clock_ns();
    if (readiness[engine] != CUDA_READY)
        readiness[engine] = next;
    if (readiness[ENGINE_TILES] != CUDA_READY)
        readiness[ENGINE_TILES] = next;
}

bool init_await(int64_t max_ns) {
    for (int64_t waited = 0; holds > 0 && !is_starter && !gpu_lock_is_forked();
         waited += SLEEP_NS) {
        if (waited >= MAX_WAIT_NS)
            is_stuck = true;
        if (is_stuck || waited >= max_ns)
            return false;
        nanosleep(&(struct timespec){0, SLEEP_NS}, NULL);
    }
    return true;
}

void init_hold(void) {
    fork_register(FORK_INIT, &fork_hooks);
    holds++;
}

void init_release(void) {
    holds--;
    is_stuck = false;
}

struct init_section init_begin(void) {
    init_hold();
    is_starter = true; /* the driver may itself fork */
    no_fork_begin();
    no_fork_expect_slow(true);
    int64_t now = policy_clock_ns();
    gpu_lock_register_exit_handler();
    return (struct init_section){block_signals(), now};
}

void init_end(struct channel *channel, const struct init_section *section) {
    channel_assert_held(channel);
    gpu_lock_register_exit_handler();
    gpu_lock_heartbeat();
    restore_signals(&section->signal_mask);
    no_fork_expect_slow(false);
    no_fork_end();
    if (cuda_is_started())
        threads_note_started();
    channel->start_up_ns += policy_clock_ns() - section->began_ns;
    is_starter = false;
    init_release();
}

const char *init_load_library(struct channel *channel, struct optional_library *library) {
    if (!library->was_tried) {
        struct init_section section = init_begin();
        const char *missing = library->load();
        snprintf(library->missing, sizeof library->missing, "%s", missing ? missing : "");
        init_end(channel, &section);
    }
    library->was_tried = true;
    return *library->missing ? library->missing : NULL;
}

bool init_is_first_use(enum engine engine, const struct call *call) {
    return !has_run[engine][call->op][call->type];
}

bool init_begin_use(enum engine engine, const struct call *call) {
    bool is_first = init_is_first_use(engine, call);
    if (is_first)
        no_fork_begin_long();
    return is_first;
}

void init_end_use(enum engine engine, const struct call *call, bool was_first) {
    if (!was_first)
        return;
    has_run[engine][call->op][call->type] = true;
    no_fork_end_long();
    gpu_lock_register_exit_handler();
}
