/*
 * Divides a short job between the caller and a team of staging threads, like a static schedule in
 * OpenMP. A thread gets the same part of each job, so what it read last time is still in its cache.
 * The caller does any part whose thread is late.
 */
#pragma once

#include "core/util/rect.h"
#include "shim/staging/sleepers.h"

enum { MAX_TEAM_THREADS = MAX_WOKEN_BY_INDEX, TEAM_IS_BUSY = -1 };

struct team_job {
    void (*do_part)(const struct team_job *job, int part);
    int parts; /* one more than the threads */
};

/*
 * Does the job, and returns the number of threads that were late. If the job needs the team and
 * another has it, this does nothing, and returns TEAM_IS_BUSY. Any thread may call it.
 */
int team_run(const struct team_job *job);

/* Returns this part's equal share of the indices under `count`. */
static inline struct span team_part_of(const struct team_job *job, int part, int64_t count) {
    return span_between(count * part / job->parts, count * (part + 1) / job->parts);
}

/* These are for the staging thread with this index. team_help returns whether it did a part. */
bool team_has_work(int thread);
bool team_help(int thread);

void team_reset_in_child(void);
