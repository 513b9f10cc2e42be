/* How many CPUs are ours to use, and which. For any thread. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* The least of the thread's affinity, and this rank's part of the node and of the group's quota. */
int64_t cpus_available(pid_t thread);

/* Adds those in a file that reads like 0-7,16. */
void cpus_add_listed(const char *path, cpu_set_t *cpus);
