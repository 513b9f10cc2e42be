/*
 * A counting semaphore that the processes of one session share, as a pool of workers or a node's
 * MPI ranks do. It leaves nothing on disk, and the kernel returns the permit of a process that
 * dies. These functions are thread-safe.
 */
#pragma once

#include "core/os/descriptor.h"

/*
 * Takes one of the `count` permits of that name, to be returned with descriptor_close. Returns
 * false at once if all are taken. Where permits cannot be had at all, it returns true without one.
 */
bool permit_try_take(const char *name, int count, struct descriptor *permit);
