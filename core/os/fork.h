/*
 * The library's one fork handler. A module that must act around a fork registers its hooks here
 * when it first has something to protect, so a process that makes no BLAS call has no handler.
 */
#pragma once

/*
 * The hooks run in this order, which is also the order of the locks that they take or wait for:
 * the GPU lock, then the end of CUDA's start-up, then the lock around walks of the loaded objects.
 * The holder of the GPU lock may start CUDA and may walk, so the reverse order would deadlock.
 * Only the last is held across the fork. The child starts the other modules afresh instead.
 */
enum fork_client {
    FORK_PINS,
    FORK_INIT,
    FORK_DSO_WALK,
    FORK_MONITOR,
    FORK_REUSE_TRACKER,
    FORK_REPORT,
    FORK_CLIENT_COUNT
};

/* Any of these may be NULL. */
struct fork_hooks {
    void (*before)(void), (*in_parent)(void), (*in_child)(void);
};

/* This is thread-safe, and cheap to repeat. `hooks` must last as long as the process. */
void fork_register(enum fork_client client, const struct fork_hooks *hooks);
