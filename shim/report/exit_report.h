/* The table that a process prints as it exits, if it made any calls. Thread-safe. */
#pragma once

#include "shim/report/trace.h"

/* `path` is as for text_write, and must stay valid. */
void exit_report_add(const char *path, const struct call *call, const struct trace_record *record);
