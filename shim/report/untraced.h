/*
 * Times a call that has no line in the trace, for the complete report. What such a routine calls is
 * part of its time, so only an outermost call is timed. Any thread may call these.
 */
#pragma once

#include "shim/report/summary.h"

struct untraced_timer {
    bool is_running;
    struct wall_mark mark;
};

/* `frame` is as for wall_time_begin. */
struct untraced_timer untraced_begin(const void *frame);
void untraced_end(struct untraced_timer timer, const char *routine, enum handling handling);
