/* Our threads, and those that CUDA starts for us, take none of the program's signals. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* For threads that are started after this. Returns the mask to restore. */
sigset_t block_signals(void);

/* With NULL for `thread`, it is detached. */
bool thread_start(pthread_t *thread, void *(*main)(void *), void *argument);
