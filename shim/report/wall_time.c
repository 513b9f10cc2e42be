#include "shim/report/wall_time.h"

#include <pthread.h>

#include "core/os/fork.h"
#include "core/os/stack.h"

/* The mutex checks for errors, so a signal handler that interrupts its holder cannot deadlock. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static int64_t threads_in_calls, updated_ns;
static int64_t share_ns; /* what a thread would have got, had it always been in a call */

static _Thread_local const void *outermost_frame;
static _Thread_local int64_t claimed_ns; /* by this thread's calls that have ended */

static void reset_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    threads_in_calls = outermost_frame != NULL;
}

static const struct fork_hooks fork_hooks = {.in_child = reset_in_child};

/* Brings the share up to date and returns it. Then the number of threads changes. */
static int64_t update(int64_t now_ns, int change) {
    bool is_locked = pthread_mutex_lock(&lock) == 0;
    if (now_ns > updated_ns) {
        share_ns += threads_in_calls > 0 ? (now_ns - updated_ns) / threads_in_calls : 0;
        updated_ns = now_ns;
    }
    threads_in_calls += change;
    int64_t share = share_ns;
    if (is_locked)
        pthread_mutex_unlock(&lock);
    return share;
}

bool wall_time_is_running(const void *frame) {
    return frame_is_inside(frame, outermost_frame);
}

struct wall_mark wall_time_begin(int64_t now_ns, const void *frame) {
    fork_register(FORK_WALL_TIME, &fork_hooks);
    struct wall_mark mark = {update(now_ns, !outermost_frame), claimed_ns,
                             !wall_time_is_running(frame)};
    if (mark.is_outermost)
        outermost_frame = frame;
    return mark;
}

struct wall_time wall_time_end(int64_t now_ns, struct wall_mark mark) {
    bool leaves = mark.is_outermost && outermost_frame;
    int64_t whole_ns = update(now_ns, -leaves) - mark.share_ns,
            nested_ns = claimed_ns - mark.claimed_ns;
    claimed_ns = mark.claimed_ns + whole_ns;
    if (leaves)
        outermost_frame = NULL;
    return (struct wall_time){whole_ns - nested_ns, nested_ns};
}
