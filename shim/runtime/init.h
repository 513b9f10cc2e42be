/*
 * Tracks the start-up of CUDA and its libraries, and keeps each step of it safe from signals, fork
 * and exit. A function that takes no channel may be called from any thread.
 */
#pragma once

#include <signal.h>

#include "core/stats/call_stats.h"
#include "core/stats/route.h"
#include "shim/runtime/channel.h"

/* Returns the engine whose start-up the call would wait for. */
static inline enum engine init_engine_for(const struct call *call) {
    return call_is_lapack(call) ? ENGINE_CUSOLVER : ENGINE_TILES;
}

/* Setting the readiness has no effect on an engine that is ready already. */
enum readiness init_readiness(enum engine engine);
void init_set_readiness(enum engine engine, enum readiness next);

/* Makes every engine cold again, after the contexts have been closed. */
void init_forget(void);

/* Moves the engine from cold to starting. Returns false if it was not cold. */
bool init_claim(enum engine engine);

/* Returns the time since an engine last moved from cold to starting. */
int64_t init_starting_ns(void);

/* Between these two, start-up counts as in progress, so a fork waits, as does init_await. */
void init_hold(void);
void init_release(void);

/*
 * Waits for start-up in progress. It returns false after `max_ns`, or after two seconds, because
 * start-up may need the loader's lock, which this thread may hold.
 */
bool init_await(int64_t max_ns);

struct init_section {
    sigset_t signal_mask;
    int64_t began_ns;
};

/*
 * These go around anything that may start threads or add exit handlers. They block signals, keep
 * our exit handler first, and count the time as the channel's start-up.
 */
struct init_section init_begin(void);
void init_end(struct channel *channel, const struct init_section *section);

/* A routine's first use in a CUDA library loads kernels, and may add exit handlers. */
bool init_is_first_use(enum engine engine, const struct call *call);

/*
 * These go around each use of a routine. During the first use they hold off a fork, and afterwards
 * they put our exit handler first again. `was_first` is what init_begin_use returned.
 */
bool init_begin_use(enum engine engine, const struct call *call);
void init_end_use(enum engine engine, const struct call *call, bool was_first);

struct optional_library {
    const char *(*load)(void);
    bool was_tried;
    char missing[256];
};

/* Loads the library the first time. Returns NULL, or what is missing. */
const char *init_load_library(struct channel *channel, struct optional_library *library);
