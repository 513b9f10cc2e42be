/* The costs that are paid once, and how far they have been. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/call/call.h"
#include "core/stats/call_stats.h"
#include "core/stats/route.h"

/* The one whose start the call would wait for. */
static inline enum engine init_engine_for(const struct call *call) {
    return call_is_lapack(call) ? ENGINE_CUSOLVER : ENGINE_TILES;
}

/* For any thread. */
enum readiness init_readiness(enum engine engine);
bool init_claim(enum engine engine); /* from cold to starting */
void init_set_readiness(enum engine engine, enum readiness next);

/* While anything is held, a fork waits, as does init_await. */
void init_hold(void);
void init_release(void);

/* False after two seconds: start-up may need the loader's lock, and this thread may hold that. */
bool init_await(void);

/* For the holder of the gate, around anything that may start threads or add exit handlers. */
sigset_t init_begin(void);
void init_end(const sigset_t *original);

struct optional_library {
    const char *(*load)(void);
    bool was_tried;
    char missing[256];
};

/* The first time, as start-up. Returns NULL, or what is missing. */
const char *init_load_library(struct optional_library *library);

void init_add_time(int64_t ns);
int64_t init_take_ns(void); /* what has been spent since this was last asked */
