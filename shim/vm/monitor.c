#include "shim/vm/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "core/os/descriptor.h"
#include "core/os/fork.h"
#include "core/os/meminfo.h"
#include "core/util/clock.h"
#include "shim/vm/monitor_api.h"
#include "shim/vm/unmap_log.h"

enum {
    EVENTS = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP |
             UFFD_FEATURE_PAGEFAULT_FLAG_WP,
    WRITES = LINUX_FEATURE_WP_ASYNC | LINUX_FEATURE_WP_UNPOPULATED,
    TIMEOUT_NS = 100000000,
};

static pthread_mutex_t opening = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic pid_t owner; /* once set, the descriptors no longer change */
static struct descriptor faults, pagemap;
static _Atomic enum obstacle obstacle;

/* The descriptors that a child inherits would act on the parent's memory. It may open its own. */
static void reset_in_child(void) {
    descriptor_close(&faults);
    descriptor_close(&pagemap);
    opening = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    obstacle = OBSTACLE_NONE;
    owner = 0;
}

static const struct fork_hooks fork_hooks = {.in_child = reset_in_child};

static enum obstacle open_faults(uint64_t features) {
    int number = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | LINUX_USER_MODE_ONLY);
    if (number < 0)
        return errno == ENOSYS || errno == EINVAL ? OBSTACLE_NO_EVENTS : OBSTACLE_DENIED;
    faults = descriptor_of(number);
    if (ioctl(number, UFFDIO_API, &(struct uffdio_api){UFFD_API, features, 0}) == 0)
        return OBSTACLE_NONE;
    descriptor_close(&faults);
    return OBSTACLE_NO_EVENTS;
}

/*
 * Before Linux 5.15, one of two concurrent unmaps can clear the flag by which monitor_catch_up
 * knows that the other is in flight. Red Hat's 5.14 has the fix.
 */
static bool tracks_concurrent_unmaps(void) {
    struct utsname kernel;
    int major, minor;
    return uname(&kernel) == 0 && sscanf(kernel.release, "%d.%d", &major, &minor) == 2 &&
           (100 * major + minor >= 515 || strstr(kernel.release, ".el9"));
}

static enum obstacle open_descriptors(void) {
    enum obstacle found = open_faults(EVENTS | WRITES);
    if (!found)
        pagemap = descriptor_of(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
    else if (found == OBSTACLE_NO_EVENTS && tracks_concurrent_unmaps())
        found = open_faults(EVENTS);
    if (found || unmap_log_start(faults.number))
        return found;
    descriptor_close(&faults);
    descriptor_close(&pagemap);
    return OBSTACLE_DENIED;
}

enum obstacle monitor_open(bool for_writes) {
    if (!owner) {
        fork_register(FORK_MONITOR, &fork_hooks);
        if (pthread_mutex_lock(&opening) != 0)
            return OBSTACLE_DENIED;
        if (!owner) {
            obstacle = open_descriptors();
            owner = getpid();
        }
        pthread_mutex_unlock(&opening);
    }
    return obstacle ? obstacle : for_writes && !pagemap.is_open ? OBSTACLE_NO_SCAN : OBSTACLE_NONE;
}

/* The process is checked too, since a raw fork runs no handlers. */
static int control(const struct descriptor *descriptor, unsigned long request, void *argument) {
    if (owner && !obstacle && (owner != getpid() || !descriptor_is_ours(*descriptor)))
        obstacle = OBSTACLE_CLOSED;
    errno = EBADF;
    return owner && !obstacle ? ioctl(descriptor->number, request, argument) : -1;
}

/* The kernel answers EAGAIN from the start of an unmap until its event has been read. */
static int protect(struct span pages, uint64_t mode) {
    struct linux_protection request = {(uint64_t)pages.start, (uint64_t)pages.count, mode};
    for (int64_t deadline = clock_ns() + TIMEOUT_NS;; sched_yield()) {
        int error = control(&faults, LINUX_WRITEPROTECT, &request) == 0 ? 0 : errno;
        if (error != EAGAIN || clock_ns() > deadline)
            return error;
    }
}

/*
 * An address can be reused before the event for its unmapping is even queued. An empty request
 * waits for such events, since it fails with EAGAIN while one is in flight and then with EINVAL.
 */
bool monitor_catch_up(void) {
    if (protect((struct span){0, 0}, 0) != EINVAL)
        return false;
    unmap_log_flush();
    return true;
}

/* This registers whole mappings. Registering a part would split one, and break mremap on it. */
enum obstacle monitor_begin(struct span pages, struct monitored *monitored) {
    if (monitor_open(false) || !monitor_catch_up())
        return obstacle ? obstacle : OBSTACLE_MEMORY;
    *monitored = (struct monitored){pages, unmap_log_flush(), false};
    struct span mappings = process_private_mappings(pages);
    struct uffdio_register request = {.range = {(uint64_t)mappings.start, (uint64_t)mappings.count},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    return mappings.count && control(&faults, UFFDIO_REGISTER, &request) == 0 ? OBSTACLE_NONE
                                                                              : OBSTACLE_MEMORY;
}

bool monitor_saw_unmap(struct monitored *monitored) {
    monitored->was_unmapped |= unmap_log_includes(monitored->pages, &monitored->position);
    return monitored->was_unmapped;
}

/* Finds the first run of matching pages. The scan fails on a mapping that is not monitored. */
static bool scan(struct span pages, struct linux_scan request, struct span *run) {
    struct linux_region region = {0};
    request.size = sizeof request;
    request.flags = LINUX_SCAN_CHECK_WPASYNC;
    request.start = (uint64_t)pages.start;
    request.end = (uint64_t)span_end(pages);
    request.regions = (uintptr_t)&region;
    request.region_count = 1;
    bool succeeded = control(&pagemap, LINUX_PAGEMAP_SCAN, &request) >= 0;
    *run = span_between((int64_t)region.start, (int64_t)region.end);
    return succeeded;
}

static bool finds_none(struct span pages, struct linux_scan request) {
    struct span run;
    request.max_pages = 1;
    return scan(pages, request, &run) && run.count == 0;
}

bool monitor_still_covers(struct span pages) {
    return !pagemap.is_open || finds_none(pages, (struct linux_scan){.inverted = PAGE_MONITORED,
                                                                     .all_of = PAGE_MONITORED});
}

bool monitor_protect(struct span pages) {
    return protect(pages, LINUX_PROTECT) == 0;
}

void monitor_unprotect(struct span pages) {
    protect(pages, 0);
}

bool monitor_finds_huge(struct span pages) {
    return !finds_none(pages, (struct linux_scan){.all_of = PAGE_HUGE});
}

/*
 * The kernel's quick search for written pages counts a missing small page, but not a missing huge
 * one, which lazy freeing can leave. Listing the clean pages takes eight times as long for each.
 */
bool monitor_finds_clean(struct span pages, bool had_huge) {
    struct span run;
    if (!had_huge)
        return finds_none(pages,
                          (struct linux_scan){.all_of = PAGE_WRITTEN, .reported = PAGE_WRITTEN});
    return scan(pages,
                (struct linux_scan){.inverted = PAGE_WRITTEN,
                                    .all_of = PAGE_WRITTEN,
                                    .any_of = PAGE_PRESENT | PAGE_SWAPPED},
                &run) &&
           span_covers(run, pages);
}
