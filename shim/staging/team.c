#include "shim/staging/team.h"

#include <sched.h>
#include <stdatomic.h>

#include "core/os/spin.h"
#include "core/os/thread.h"

enum { POLLS_PER_YIELD = 256 };

/* Each thread polls a cache line of its own. */
static struct {
    _Alignas(64) _Atomic enum state { DONE, OFFERED, TAKEN } state;
    const struct team_job *job;
} offers[MAX_TEAM_THREADS];

static atomic_bool is_busy;

bool team_has_work(int thread) {
    return thread < MAX_TEAM_THREADS && offers[thread].state == OFFERED;
}

bool team_help(int thread) {
    enum state offered = OFFERED;
    if (!team_has_work(thread) ||
        !atomic_compare_exchange_strong(&offers[thread].state, &offered, TAKEN))
        return false;
    offers[thread].job->do_part(offers[thread].job, thread + 1);
    atomic_store_explicit(&offers[thread].state, DONE, memory_order_release);
    return true;
}

static int share_out(const struct team_job *job) {
    if (atomic_exchange(&is_busy, true))
        return TEAM_IS_BUSY;
    for (int thread = 0; thread < job->parts - 1; thread++) {
        offers[thread].job = job;
        atomic_store_explicit(&offers[thread].state, OFFERED, memory_order_release);
    }
    sleepers_wake_first(job->parts - 1);
    job->do_part(job, 0);
    int late = 0;
    for (int thread = 0; thread < job->parts - 1; thread++)
        late += team_help(thread);
    for (int thread = 0; thread < job->parts - 1; thread++) {
        for (unsigned polls = 1; offers[thread].state != DONE; polls++) {
            spin_pause_once();
            if (polls % POLLS_PER_YIELD == 0)
                sched_yield(); /* the thread may be waiting for this very core */
        }
    }
    atomic_store_explicit(&is_busy, false, memory_order_release);
    return late;
}

/* If a signal handler jumped out, the threads would go on using the caller's stack and arrays. */
int team_run(const struct team_job *job) {
    if (job->parts == 1) {
        job->do_part(job, 0);
        return 0;
    }
    sigset_t mask = block_signals();
    int late = share_out(job);
    restore_signals(&mask);
    return late;
}

void team_reset_in_child(void) {
    for (int thread = 0; thread < MAX_TEAM_THREADS; thread++)
        offers[thread].state = DONE;
    is_busy = false;
}
