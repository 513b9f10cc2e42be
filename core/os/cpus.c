#include "core/os/cpus.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/os/procfs.h"
#include "core/os/ranks.h"

static bool add_ranges(char *line, void *cpus) {
    while (*line >= '0' && *line <= '9') {
        long first = strtol(line, &line, 10),
             last = *line == '-' ? strtol(line + 1, &line, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET((size_t)cpu, (cpu_set_t *)cpus);
        line += *line == ',';
    }
    return true;
}

void cpus_add_listed(const char *path, cpu_set_t *cpus) {
    any_line(path, add_ranges, cpus, false);
}

static bool read_quota(char *line, void *numbers) {
    return sscanf(line, "%" SCNd64 " %" SCNd64, (int64_t *)numbers, (int64_t *)numbers + 1) == 2;
}

static void lower_to_quota(const char *directory, bool is_version_1, void *least) {
    int64_t quota_and_period[2] = {0, 0};
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/cpu.max", directory);
    if (!is_version_1)
        any_line(path, read_quota, quota_and_period, false);
    else if ((quota_and_period[0] = number_in(directory, "cpu.cfs_quota_us", "", 0)) > 0)
        quota_and_period[1] = number_in(directory, "cpu.cfs_period_us", "", 0);
    if (quota_and_period[0] > 0 && quota_and_period[1] > 0)
        *(int64_t *)least = min64(*(int64_t *)least, quota_and_period[0] / quota_and_period[1]);
}

/* A container finds its own cpuset at the root of the cgroup hierarchy that it can see. */
static int64_t cpus_of_node(struct ranks ranks) {
    if (ranks.node_cpus)
        return ranks.node_cpus;
    cpu_set_t cpus = {0};
    cpus_add_listed("/sys/fs/cgroup/cpuset.cpus.effective", &cpus);
    cpus_add_listed("/sys/fs/cgroup/cpuset/cpuset.cpus", &cpus);
    if (CPU_COUNT(&cpus) == 0)
        cpus_add_listed("/sys/devices/system/cpu/online", &cpus);
    return CPU_COUNT(&cpus) ? CPU_COUNT(&cpus) : INT32_MAX;
}

static cpu_set_t at_launch;

static void do_nothing(void) {
}

/*
 * libgomp binds the main thread in its constructor, which may run before ours. The loader calls an
 * indirect function's resolver before any constructor, and before a sanitizer is ready.
 */
__attribute__((used, no_sanitize("address", "thread",
                                 "undefined"))) static void (*note_launch(void))(void) {
    syscall(SYS_sched_getaffinity, 0, sizeof at_launch, &at_launch);
    return do_nothing;
}

void cpus_resolved_at_launch(void) __attribute__((ifunc("note_launch"), visibility("hidden")));

static bool openmp_binds_threads(void) {
    const char *binding = getenv("OMP_PROC_BIND"), *intel = getenv("KMP_AFFINITY");
    bool intel_binds = intel && !strcasestr(intel, "disabled") && !strcasestr(intel, "none");
    return binding ? strcasecmp(binding, "false") != 0
                   : getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") || intel_binds;
}

cpu_set_t cpus_of_job(void) {
    cpu_set_t all = {0}, own = {0};
    cpus_resolved_at_launch(); /* the loader resolves only a function that is used */
    if (sched_getaffinity(getpid(), sizeof all, &all) == 0 &&
        sched_getaffinity(0, sizeof own, &own) == 0)
        CPU_OR(&all, &all, &own);
    if (openmp_binds_threads())
        CPU_OR(&all, &all, &at_launch);
    return all;
}

/* If the launcher has bound this rank, its affinity mask is already no larger than its share. */
int64_t cpus_available(void) {
    static _Atomic int64_t part;
    if (!part) {
        struct ranks ranks = ranks_of_process();
        int64_t all = ranks.on_node > 1 ? cpus_of_node(ranks) : INT32_MAX;
        each_control_group("cpu", lower_to_quota, &all);
        part = max64(all / ranks.on_node, 1);
    }
    cpu_set_t job = cpus_of_job();
    return min64(part, CPU_COUNT(&job) ? CPU_COUNT(&job) : CPU_SETSIZE);
}

static bool read_runnable(char *line, void *count) {
    return sscanf(line, "%*s %*s %*s %" SCNd64, (int64_t *)count) == 1;
}

int64_t cpus_idle(void) {
    static _Atomic int64_t online;
    if (!online)
        online = sysconf(_SC_NPROCESSORS_ONLN);
    int64_t runnable = online;
    any_line("/proc/loadavg", read_runnable, &runnable, false);
    return online - runnable;
}
