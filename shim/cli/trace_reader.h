/* Parses one line of a trace. Unknown fields are ignored. */
#pragma once

#include "shim/report/trace.h"

struct traced_call {
    struct call call; /* only its routine and sizes */
    struct trace_record record;
    int64_t pid, rank;
};

/* Modifies the line, and leaves `traced` pointing into it. Returns false if it does not parse. */
bool trace_read_line(char *line, struct traced_call *traced);
