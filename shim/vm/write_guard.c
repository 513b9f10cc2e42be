#include "shim/vm/write_guard.h"

#include <stdlib.h>
#include <string.h>

#include "core/stats/cache_stats.h"

struct seal {
    struct span bytes;
    struct watched watched;
    bool had_huge, is_broken;
    struct seal *next;
    char ends[];
};

static struct seal *seals;

static size_t head_bytes(const struct seal *seal) {
    return (size_t)(seal->watched.pages.start - seal->bytes.start);
}

static size_t tail_bytes(const struct seal *seal) {
    return (size_t)(span_end(seal->bytes) - span_end(seal->watched.pages));
}

/*
 * The first run of pages, from `start` on, that no unbroken seal has. Only such runs are armed and
 * disarmed, so one seal never erases the evidence against another, nor breaks it.
 */
static struct span next_own_run(struct span pages, int64_t start) {
    for (;;) {
        int64_t end = span_end(pages), past = start;
        for (const struct seal *other = seals; other; other = other->next) {
            struct span theirs = other->watched.pages;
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

static void disarm(struct span pages) {
    for (struct span run = {pages.start, 0}; (run = next_own_run(pages, span_end(run))).count;)
        watch_disarm(run);
}

static bool arm(struct span pages) {
    for (struct seal *other = seals; other; other = other->next)
        if (spans_meet(other->watched.pages, pages))
            seal_seems_to_hold(other);
    for (struct span run = {pages.start, 0}; (run = next_own_run(pages, span_end(run))).count;) {
        if (!watch_arm(run)) {
            disarm(pages);
            return false;
        }
    }
    return true;
}

struct seal *seal_new(struct span bytes) {
    struct span pages = pages_within(bytes);
    struct watched watched;
    enum obstacle obstacle = watch_open(true);
    obstacle = obstacle ? obstacle : watch_begin(pages, &watched);
    reuse_note(obstacle);
    struct seal *seal =
        obstacle ? NULL : malloc(sizeof *seal + (size_t)(bytes.count - pages.count));
    if (!seal || !arm(pages)) {
        free(seal);
        return NULL;
    }
    *seal = (struct seal){bytes, watched, watch_finds_huge(pages), false, seals};
    memcpy(seal->ends, pointer_at(bytes.start), head_bytes(seal));
    memcpy(seal->ends + head_bytes(seal), pointer_at(span_end(pages)), tail_bytes(seal));
    seals = seal;
    return seal;
}

/* Pages that are no longer watched may by now be under the program's own protection. */
void seal_free(struct seal *seal) {
    struct seal **link = &seals;
    while (*link != seal)
        link = &(*link)->next;
    *link = seal->next;
    if (watch_still_covers(seal->watched.pages))
        disarm(seal->watched.pages);
    free(seal);
}

bool seal_seems_to_hold(struct seal *seal) {
    seal->is_broken = seal->is_broken || watch_has_lost(&seal->watched) ||
                      !watch_finds_clean(seal->watched.pages, seal->had_huge);
    return !seal->is_broken;
}

bool seal_holds(struct seal *seal) {
    seal->is_broken = !watch_catch_up() || !seal_seems_to_hold(seal) ||
                      memcmp(seal->ends, pointer_at(seal->bytes.start), head_bytes(seal)) != 0 ||
                      memcmp(seal->ends + head_bytes(seal),
                             pointer_at(span_end(seal->watched.pages)), tail_bytes(seal)) != 0;
    return !seal->is_broken;
}

void seals_forget(void) {
    seals = NULL;
}
