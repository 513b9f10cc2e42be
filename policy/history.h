/*
 * How long a call will take on the CPU and on the GPUs. Each way has a floor, from the hardware's
 * ratings, and experience says how far above it calls of this shape have run. Thread-safe.
 */
#pragma once

#include "core/call/call.h"

/* On the GPUs, the matrices all cross the link, or one is there already. */
enum path { PATH_CPU, PATH_GPU, PATH_RESIDENT, PATH_COUNT };

/* In seconds. */
struct costs {
    double of[PATH_COUNT];
};

/* The last two times, as multiples of the floor; 0 until measured. */
struct samples {
    _Atomic float latest, earlier;
};

struct shape_record {
    _Atomic uint64_t shape;
    struct samples samples[PATH_COUNT];
    _Atomic float seconds_since_timed[PATH_COUNT]; /* seconds on other ways since this was timed */
};

enum { SHAPE_RECORD_BITS = 11 };

struct timing_history {
    struct shape_record records[1 << SHAPE_RECORD_BITS];
    struct samples typical[TYPE_COUNT][PATH_COUNT];
};

/* Doubt favours the CPU. With no `history`, only the floors count. */
struct costs history_predict(struct timing_history *history, const struct call *call,
                             struct costs floors);

void history_add(struct timing_history *history, const struct call *call, struct costs floors,
                 enum path path, double seconds);
