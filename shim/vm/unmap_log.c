#include "shim/vm/unmap_log.h"

#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/os/thread.h"
#include "shim/vm/monitor_api.h"

enum { LOG_LENGTH = 4096 };

static struct { _Atomic int64_t start, end; } entries[LOG_LENGTH];

static _Atomic uint64_t length;
static _Atomic uint64_t sequence; /* odd while an event is being read and logged */

static struct {
    int descriptor;
    bool has_own_table;
    sem_t has_started;
} launch;

static void add(uint64_t start, uint64_t end) {
    entries[length % LOG_LENGTH].start = (int64_t)start;
    entries[length % LOG_LENGTH].end = (int64_t)end;
    length++;
}

static void add_event(const struct uffd_msg *event) {
    if (event->event == UFFD_EVENT_REMAP) {
        /* Pages keep their protection as they move, so would look unwritten where they land. */
        add(event->arg.remap.to, event->arg.remap.to + event->arg.remap.len);
        add(event->arg.remap.from, event->arg.remap.from + event->arg.remap.len);
    } else {
        add(event->arg.remove.start, event->arg.remove.end);
    }
}

/*
 * This makes raw system calls, since an interposer would look our descriptor's number up in the
 * program's table.
 */
static void *read_events(void *unused) {
    int descriptor = launch.descriptor;
    pthread_setname_np(pthread_self(), "blasx-watch");
    bool has_own_table =
        syscall(LINUX_CLOSE_RANGE, descriptor + 1, ~0U, LINUX_CLOSE_RANGE_UNSHARE) == 0 &&
        (descriptor == 0 || syscall(LINUX_CLOSE_RANGE, 0, descriptor - 1, 0) == 0);
    launch.has_own_table = has_own_table;
    sem_post(&launch.has_started);
    if (!has_own_table)
        return unused;
    for (;;) {
        struct uffd_msg event;
        syscall(SYS_ppoll, &(struct pollfd){descriptor, POLLIN, 0}, 1, NULL, NULL, 0);
        sequence++;
        if (syscall(SYS_read, descriptor, &event, sizeof event) == sizeof event)
            add_event(&event);
        sequence++;
    }
}

bool unmap_log_start(int userfaultfd) {
    sequence = 0; /* a forked child may inherit it odd */
    launch.descriptor = userfaultfd;
    if (sem_init(&launch.has_started, 0, 0) != 0 || !thread_start(NULL, read_events, NULL))
        return false;
    while (sem_wait(&launch.has_started) != 0)
        continue;
    return launch.has_own_table;
}

uint64_t unmap_log_flush(void) {
    for (uint64_t seen = sequence; seen % 2 && sequence == seen;)
        sched_yield();
    return length;
}

bool unmap_log_includes(struct span pages, uint64_t *position) {
    uint64_t first = *position, end = length;
    bool found = false;
    for (uint64_t i = first; i < end && i - first < LOG_LENGTH && !found; i++)
        found = spans_meet(
            pages, span_between(entries[i % LOG_LENGTH].start, entries[i % LOG_LENGTH].end));
    *position = end;
    return found || length - first >= LOG_LENGTH; /* overwritten entries may have matched */
}
