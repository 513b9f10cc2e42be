/*
 * How long a call will take on the CPU and on the GPUs. Each route has a floor, from the hardware's
 * ratings, and experience says how far above it calls of this shape have run. Thread-safe.
 */
#pragma once

#include "core/call.h"
#include "core/route.h"

/* In seconds, for ROUTE_CPU and ROUTE_GPU. */
struct costs {
    double of[ROUTE_SPARSE];
};

/* The last two times, as multiples of the floor; 0 until measured. */
struct samples {
    _Atomic float latest, earlier;
};

struct shape_record {
    _Atomic uint64_t shape;
    struct samples samples[ROUTE_SPARSE];
    _Atomic float neglected[ROUTE_SPARSE]; /* seconds on the other route since this was timed */
};

enum { SHAPE_RECORD_BITS = 11 };

struct experience {
    struct shape_record records[1 << SHAPE_RECORD_BITS];
    struct samples typical[TYPE_COUNT][ROUTE_SPARSE];
};

/* What the processors that we may use could do at the very best. */
struct cpu_rating {
    double double_flops, bytes_per_second;
};

struct cpu_rating cost_rate_cpu(void);
double cost_cpu_floor(const struct call *call, struct cpu_rating rating);

/* Doubt favours the CPU. With no `experience`, only the floors count. */
struct costs cost_predict(struct experience *experience, const struct call *call,
                          struct costs floors);

void cost_learn(struct experience *experience, const struct call *call, struct costs floors,
                enum route route, double seconds);
