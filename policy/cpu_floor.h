/* Gives a lower bound on a call's time on the CPU, from the processors' peak rates alone. */
#pragma once

#include "core/call/call.h"

/* The combined peak rates of the CPUs that this process may use. */
struct cpu_rating {
    double double_flops, bytes_per_second;
};

struct cpu_rating cpu_rating_of_process(void);
double cpu_floor_seconds(const struct call *call, struct cpu_rating rating);
