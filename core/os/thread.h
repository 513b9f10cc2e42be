/* Starts threads with signals blocked, so that the program's signals go only to its own threads. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/*
 * Blocks all signals but faults in this thread, and so in the threads that it or CUDA then starts.
 * Returns the mask to restore.
 */
sigset_t block_signals(void);

/* Returns whether the thread started. If `thread` is NULL, the thread is detached. */
bool thread_start(pthread_t *thread, void *(*main)(void *), void *argument);
