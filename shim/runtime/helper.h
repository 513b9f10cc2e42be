/*
 * A helper is a thread that does one piece of CUDA work for the thread that starts it.
 *
 * CUDA takes the loader's lock, which the starting thread holds if it is in a constructor. To avoid
 * that deadlock, a helper begins its work only after it has taken and released that lock.
 */
#pragma once

#include <stdint.h>

#include "core/os/thread.h"

struct helper {
    struct task *task;
    pthread_t thread;
    int64_t deadline_ns;
};

/* Every helper must be passed to helper_finish, which is where a failure to start shows. */
struct helper helper_start(void (*work)(void *), void *argument);

/*
 * Waits for the work, calling `heartbeat` every few seconds unless it is NULL. Returns false if the
 * work could not start. It then never will, so the caller may do it instead.
 */
bool helper_finish(struct helper *helper, void (*heartbeat)(void));
