/* Reads a trace's line back. Fields that it does not know are passed over. */
#pragma once

#include "shim/report/trace.h"

struct traced_call {
    struct call call; /* only its routine and sizes */
    struct trace_record record;
    int64_t pid, rank;
};

/* Cuts the line up in place, and points into it. False if it is not a line of a trace. */
bool trace_read_line(char *line, struct traced_call *traced);
