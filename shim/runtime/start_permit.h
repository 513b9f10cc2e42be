/*
 * Lets the processes of one session, such as a pool of workers, take turns to start CUDA. The
 * driver divides its time among the processes that are starting, so if all began together, none
 * would be ready before the last. These functions are thread-safe.
 */
#pragma once

#include <stdbool.h>

/*
 * Returns whether this process may start now, and does not wait. It may if it gets one of the few
 * permits, if it has long been refused, or if the system offers no permits.
 */
bool start_permit_try_take(void);

/* Returns the permit, if the process has one. The kernel returns that of a process that dies. */
void start_permit_return(void);
