/* Adds up a process's calls, and prints the report when it exits. This is thread-safe. */
#pragma once

#include "shim/report/trace.h"

/* Counts a call. `path` is as for text_write, and must stay valid until the process exits. */
void exit_report_add(const char *path, const struct call *call, const struct trace_record *record);
