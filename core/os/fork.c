#include "core/os/fork.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/os/caller_state.h"

static _Atomic(const struct fork_hooks *) registered[FORK_CLIENT_COUNT];

/* The handler may be installed several times, and must act only once for each fork. */
static _Thread_local bool is_forking;

/* A bit for each client whose `before` hook ran. Another may register during the fork. */
static _Thread_local unsigned prepared;

static void before_fork(void) {
    if (is_forking)
        return;
    is_forking = true;
    prepared = 0;
    struct caller_state state;
    caller_state_save(&state);
    for (enum fork_client client = 0; client < FORK_CLIENT_COUNT; client++) {
        const struct fork_hooks *hooks = registered[client];
        if (hooks && hooks->before) {
            hooks->before();
            prepared |= 1U << client;
        }
    }
    caller_state_restore(&state);
}

static void in_parent(void) {
    for (enum fork_client client = 0; client < FORK_CLIENT_COUNT && is_forking; client++)
        if (prepared >> client & 1 && registered[client]->in_parent)
            registered[client]->in_parent();
    is_forking = false;
}

static void in_child(void) {
    for (enum fork_client client = 0; client < FORK_CLIENT_COUNT && is_forking; client++)
        if (registered[client] && registered[client]->in_child)
            registered[client]->in_child();
    is_forking = false;
}

/*
 * The latest handler is the first to run before a fork. Ours is installed again for each client,
 * because dropping pins calls CUDA, and so must come before any handler that CUDA has added.
 */
void fork_register(enum fork_client client, const struct fork_hooks *hooks) {
    if (!registered[client]) {
        pthread_atfork(before_fork, in_parent, in_child);
        registered[client] = hooks;
    }
}
