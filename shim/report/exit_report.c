#include "shim/report/exit_report.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/os/caller_state.h"
#include "core/os/fork.h"
#include "core/os/warn.h"
#include "core/util/clock.h"
#include "shim/report/report_text.h"

struct tally {
    pthread_mutex_t lock;
    char path[PATH_MAX]; /* empty for stderr */
    struct summary summary;
};

/* The locks check for errors, so a signal handler that interrupts a holder cannot deadlock. */
static struct tally own = {.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};

/* If this is set, the first process keeps its calls here. Those that it forks add theirs too. */
static struct tally *shared;

bool exit_report_is_complete;

static bool is_forked;
static int64_t forked_ns, counted_until_ns;

static void reset_in_child(void) {
    own.lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (own.summary.all.calls > 0)
        memset(&own.summary, 0, sizeof own.summary);
    is_forked = true;
    forked_ns = counted_until_ns = process_age_ns();
}

static const struct fork_hooks fork_hooks = {.in_child = reset_in_child};

void exit_report_make_complete(void) {
    struct tally *tally =
        mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        return;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&tally->lock, &attributes);
    if (own.summary.all.calls > 0) { /* from an earlier constructor */
        tally->summary = own.summary;
        memcpy(tally->path, own.path, sizeof own.path);
    }
    shared = tally;
    exit_report_is_complete = true;
    fork_register(FORK_REPORT, &fork_hooks);
}

/* A worker may be killed while it holds the lock, which spoils one call's figures at most. */
static bool lock(struct tally *tally) {
    int error = pthread_mutex_trylock(&tally->lock);
    if (error == EBUSY) /* or it may be stopped */
        error = pthread_mutex_timedlock(&tally->lock, &(struct timespec){time(NULL) + 2, 0});
    return error == 0 || (error == EOWNERDEAD && pthread_mutex_consistent(&tally->lock) == 0);
}

struct entry {
    const char *path;
    const struct call *call; /* NULL if the call is untraced */
    const struct trace_record *record;
    const struct untraced_call *untraced;
};

/* A worker may never exit, so its time counts up to its latest call. */
static void count_forked_time(struct summary *summary) {
    int64_t now_ns = process_age_ns();
    summary->forked_processes += counted_until_ns == forked_ns;
    summary->process_seconds += seconds_of(now_ns - counted_until_ns);
    counted_until_ns = now_ns;
}

static void add_to(struct tally *tally, const struct entry *entry) {
    if (!lock(tally))
        return;
    if (entry->path && tally->summary.all.calls == 0)
        memcpy(tally->path, entry->path, strnlen(entry->path, sizeof tally->path - 1));
    if (entry->call)
        summary_add(&tally->summary, entry->call, entry->record);
    else
        summary_add_untraced(&tally->summary, entry->untraced);
    if (tally == shared && is_forked)
        count_forked_time(&tally->summary);
    pthread_mutex_unlock(&tally->lock);
}

static struct tally *tally_of_process(void) {
    return shared && !is_forked ? shared : &own;
}

static void add(struct entry entry) {
    fork_register(FORK_REPORT, &fork_hooks);
    add_to(tally_of_process(), &entry);
    if (shared && is_forked)
        add_to(shared, &entry);
}

void exit_report_add(const char *path, const struct call *call, const struct trace_record *record) {
    add((struct entry){path, call, .record = record});
}

void exit_report_add_untraced(const char *path, const struct untraced_call *call) {
    add((struct entry){path, .untraced = call});
}

static void write_report(const struct text *text, const char *path) {
    int error = text_write(text, *path ? path : NULL);
    if (error && *path) {
        warn_user("report = \"%s\": %s; it follows here instead", path, strerror(error));
        text_write(text, NULL);
    }
}

/* This is a destructor so that the report includes the calls that exit handlers make. */
__attribute__((destructor)) static void report_at_exit(void) {
    static char buffer[REPORT_BYTES];
    struct text text = {buffer, sizeof buffer, 0};
    struct tally *tally = tally_of_process();
    if (!lock(tally))
        return;
    struct caller_state state;
    caller_state_save(&state);
    if (tally->summary.all.calls > 0) {
        tally->summary.process_seconds += seconds_of(process_age_ns() - forked_ns);
        tally->summary.times_uncovered = shared;
        report_print(&tally->summary, &text);
    }
    pthread_mutex_unlock(&tally->lock);
    if (text.length > 0)
        write_report(&text, tally->path);
    caller_state_restore(&state);
}
