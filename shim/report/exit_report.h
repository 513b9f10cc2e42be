/* Adds up a process's calls, and prints the report when it exits. This is thread-safe. */
#pragma once

#include "shim/report/summary.h"

/* Each counts a call. `path` is as for text_write. */
void exit_report_add(const char *path, const struct call *call, const struct trace_record *record);
void exit_report_add_untraced(const char *path, const struct untraced_call *call);

/*
 * Call this at load in a library that times the uncovered routines. The report then also includes
 * the processes that this one forks, however they end.
 */
void exit_report_make_complete(void);
extern bool exit_report_is_complete;
