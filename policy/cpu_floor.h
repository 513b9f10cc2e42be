/* The least time that a call could take on the CPU, from the ratings of the processors alone. */
#pragma once

#include "core/call/call.h"

/* What the processors that we may use could do at the very best. */
struct cpu_rating {
    double double_flops, bytes_per_second;
};

struct cpu_rating cpu_rating_of_process(void);
double cpu_floor_seconds(const struct call *call, struct cpu_rating rating);
