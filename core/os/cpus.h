/* Finds how many CPUs this process may use. These functions are thread-safe. */
#pragma once

#include <sched.h>
#include <stdint.h>

/*
 * Returns the number of CPUs in the thread's affinity mask, limited to this rank's share of the
 * node and of the cgroup's CPU quota.
 */
int64_t cpus_available(pid_t thread);

/* Adds the CPUs that a file lists in the kernel's format, such as 0-7,16. */
void cpus_add_listed(const char *path, cpu_set_t *cpus);
