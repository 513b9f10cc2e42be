/* Counts what became of pins and resident copies. For any thread. */
#pragma once

#include <stdint.h>

#include "core/stats/obstacle.h"

/* X(enumerator, the trace's field) */
#define REUSE_EVENTS(X)                      \
    X(PIN_HIT, "pin_hits")                   \
    X(PIN_MISS, "pin_misses")                \
    X(PIN_INVALIDATION, "pin_invalidations") \
    X(RESIDENT_HIT, "resident_hits")         \
    X(RESIDENT_MISS, "resident_misses")      \
    X(RESIDENT_INVALIDATION, "resident_invalidations")

#define REUSE_ENUMERATOR(id, name) id,
enum reuse_event { REUSE_EVENTS(REUSE_ENUMERATOR) REUSE_EVENT_COUNT };

struct reuse {
    int64_t counts[REUSE_EVENT_COUNT];
    enum obstacle obstacle; /* the latest */
};

const char *reuse_event_name(enum reuse_event event);

void reuse_count(enum reuse_event event);
void reuse_note(enum obstacle obstacle);

/* What has happened since this was last asked. */
struct reuse reuse_take(void);
