/* Lets one thread at a time use CUDA, and none after a fork or once the process is exiting. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/stats/reason.h"

/* The first process to ask, or to enter, owns CUDA. */
bool gpu_lock_is_forked(void);

/* On false, `refusal` says why and the gate is not held. */
bool gpu_lock_acquire(enum reason *refusal);
bool gpu_lock_try_acquire(void); /* without waiting */
void gpu_lock_release(void);

/* The holder's sign of life, without which waiting threads give up after some seconds. */
void gpu_lock_heartbeat(void);
void gpu_lock_extend_timeout(int64_t ns); /* for so long, they wait without one */

/* The process has waited long enough to exit, so the holder should stop. */
bool gpu_lock_exit_is_overdue(void);

/*
 * For a thread that stopped so. The CPU library is about to be torn down too, so it must not be
 * given the rest unless the process lives on, as when an exit handler joins this thread.
 */
void gpu_lock_wait_for_exit(void);

/* Exit handlers run latest first, and ours must precede CUDA's: call this when it may add one. */
void gpu_lock_register_exit_handler(void);
