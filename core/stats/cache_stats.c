#include "core/stats/cache_stats.h"

#include <stdatomic.h>

static _Atomic int64_t counts[REUSE_EVENT_COUNT];
static _Atomic enum obstacle latest;

const char *reuse_event_name(enum reuse_event event) {
#define REUSE_NAME(id, name) name,
    static const char *const names[] = {REUSE_EVENTS(REUSE_NAME)};
    return names[event];
}

void reuse_count(enum reuse_event event) {
    counts[event]++;
}

void reuse_note(enum obstacle obstacle) {
    if (obstacle)
        latest = obstacle;
}

struct reuse reuse_take(void) {
    struct reuse reuse = {.obstacle = atomic_exchange(&latest, OBSTACLE_NONE)};
    for (enum reuse_event event = 0; event < REUSE_EVENT_COUNT; event++)
        reuse.counts[event] = atomic_exchange(&counts[event], 0);
    return reuse;
}
