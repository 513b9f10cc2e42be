/*
 * A thread for one piece of CUDA work. CUDA takes the loader's lock, which a caller in a
 * constructor holds, so a helper starts its work only once it has had that lock itself.
 */
#pragma once

#include <stdint.h>

#include "core/os/thread.h"

struct helper {
    struct task *task;
    pthread_t thread;
    int64_t deadline_ns;
};

struct helper helper_start(void (*work)(void *), void *argument);

/* Waits for the work. False if it could not start: then it never will. */
bool helper_finish(struct helper *helper, void (*heartbeat)(void));
