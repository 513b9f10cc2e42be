/* Finds how many CPUs this process may use. These functions are thread-safe. */
#pragma once

#include <sched.h>
#include <stdint.h>

/*
 * Returns the CPUs that the main thread or this one may use. If OpenMP binds threads, it is all
 * that the process was launched with. The set is empty if the machine has more CPUs than it can
 * hold.
 */
cpu_set_t cpus_of_job(void);

/* Returns their number, limited to this rank's share of the node and of the cgroup's CPU quota. */
int64_t cpus_available(void);

/*
 * Returns how many of the machine's CPUs have nothing to run at this moment. It is negative if
 * threads are waiting for a CPU, and 0 if the kernel does not say.
 */
int64_t cpus_idle(void);

/* Adds the CPUs that a file lists in the kernel's format, such as 0-7,16. */
void cpus_add_listed(const char *path, cpu_set_t *cpus);
