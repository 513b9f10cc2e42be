/*
 * The staging threads. They all work on the oldest job, a piece each, so that a slot is full in
 * microseconds. They never call CUDA or allocate.
 * Everything here is for one thread at a time: the one that runs the call.
 */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

#include "shim/staging/pack.h"

/* Work for the threads, in pieces that are independent. */
struct job {
    void (*do_piece)(struct job *job, size_t piece);
    atomic_size_t next_piece, pieces_left;
};

/* At most one for each staging slot may be unfinished. */
struct copy_job {
    struct job job;
    struct copy copy;
};

/*
 * Starts `wanted` threads once; 0 means one for each other CPU. They keep to the `nearby` CPUs if
 * those are enough for `rivals` processes like this one.
 */
void copy_threads_start(int wanted, const cpu_set_t *nearby, int64_t processes);
int64_t copy_threads_by_default(void); /* for any thread */
bool copy_threads_have_started(void);
int64_t copy_threads_count(void);
int64_t copy_threads_planned(int wanted); /* the count once they have started */

/* For measuring the threads' rate. A copy of one piece is made at once, and is not counted. */
struct copy_counters {
    struct copy_job *latest;
    int64_t bytes;
};

void copy_threads_submit(struct copy_job *job, struct copy_counters *counters);

static inline bool copy_job_done(struct copy_job *copy) {
    return atomic_load_explicit(&copy->job.pieces_left, memory_order_acquire) == 0;
}

/* Other work. Each piece takes the place of 128 KiB of the ring, so all need it idle. */
enum { COPY_THREADS_MAX_PIECES = 1024 };
void copy_threads_begin(struct job *job, size_t pieces);
void copy_threads_finish(struct job *job); /* takes part, and returns when all are done */

/* Has sleeping threads look for work that was not submitted as a job. */
void copy_threads_wake(void);

/* Does one piece on this thread, if there is one. */
bool copy_threads_help(void);

/* What to do between two looks at something that another thread will change. */
void spin_pause(void);
