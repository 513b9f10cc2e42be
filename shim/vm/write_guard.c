#include "shim/vm/write_guard.h"

#include <stdlib.h>
#include <string.h>

#include "core/stats/cache_stats.h"

struct write_guard {
    struct span bytes;
    struct monitored monitored;
    bool had_huge, is_broken;
    struct write_guard *next;
    char ends[];
};

static struct write_guard *guards;

static size_t head_bytes(const struct write_guard *guard) {
    return (size_t)(guard->monitored.pages.start - guard->bytes.start);
}

static size_t tail_bytes(const struct write_guard *guard) {
    return (size_t)(span_end(guard->bytes) - span_end(guard->monitored.pages));
}

/*
 * Returns the first run of pages, from `start` on, that no intact guard covers. Only such runs are
 * protected and unprotected, so one guard never hides a write from another, nor breaks it.
 */
static struct span next_own_run(struct span pages, int64_t start) {
    for (;;) {
        int64_t end = span_end(pages), past = start;
        for (const struct write_guard *other = guards; other; other = other->next) {
            struct span theirs = other->monitored.pages;
            if (!other->is_broken && theirs.start <= start)
                past = max64(past, span_end(theirs));
            else if (!other->is_broken)
                end = min64(end, theirs.start);
        }
        if (past == start)
            return span_between(start, end);
        start = past;
    }
}

static void unprotect(struct span pages) {
    for (struct span run = {pages.start, 0}; (run = next_own_run(pages, span_end(run))).count;)
        monitor_unprotect(run);
}

static bool protect(struct span pages) {
    for (struct write_guard *other = guards; other; other = other->next)
        if (spans_meet(other->monitored.pages, pages))
            write_guard_seems_to_hold(other);
    for (struct span run = {pages.start, 0}; (run = next_own_run(pages, span_end(run))).count;) {
        if (!monitor_protect(run)) {
            unprotect(pages);
            return false;
        }
    }
    return true;
}

struct write_guard *write_guard_new(struct span bytes) {
    struct span pages = pages_within(bytes);
    struct monitored monitored;
    enum obstacle obstacle = monitor_open(true);
    obstacle = obstacle ? obstacle : monitor_begin(pages, &monitored);
    cache_stats_note(obstacle);
    struct write_guard *guard =
        obstacle ? NULL : malloc(sizeof *guard + (size_t)(bytes.count - pages.count));
    if (!guard || !protect(pages)) {
        free(guard);
        return NULL;
    }
    *guard = (struct write_guard){bytes, monitored, monitor_finds_huge(pages), false, guards};
    memcpy(guard->ends, pointer_at(bytes.start), head_bytes(guard));
    memcpy(guard->ends + head_bytes(guard), pointer_at(span_end(pages)), tail_bytes(guard));
    guards = guard;
    return guard;
}

/* Pages that we no longer monitor are left alone, since the program may now be protecting them. */
void write_guard_free(struct write_guard *guard) {
    struct write_guard **link = &guards;
    while (*link != guard)
        link = &(*link)->next;
    *link = guard->next;
    if (monitor_still_covers(guard->monitored.pages))
        unprotect(guard->monitored.pages);
    free(guard);
}

bool write_guard_seems_to_hold(struct write_guard *guard) {
    guard->is_broken = guard->is_broken || monitor_saw_unmap(&guard->monitored) ||
                       !monitor_finds_clean(guard->monitored.pages, guard->had_huge);
    return !guard->is_broken;
}

bool write_guard_holds(struct write_guard *guard) {
    guard->is_broken =
        !monitor_catch_up() || !write_guard_seems_to_hold(guard) ||
        memcmp(guard->ends, pointer_at(guard->bytes.start), head_bytes(guard)) != 0 ||
        memcmp(guard->ends + head_bytes(guard), pointer_at(span_end(guard->monitored.pages)),
               tail_bytes(guard)) != 0;
    return !guard->is_broken;
}

void write_guards_forget(void) {
    guards = NULL;
}
