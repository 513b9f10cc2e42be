/* Lets one thread at a time use CUDA, and none after a fork or once the process is exiting. */
#pragma once

#include <stdbool.h>

#include "core/call/call.h"
#include "core/stats/call_stats.h"
#include "core/stats/reason.h"

/* The first process to ask, or to enter, owns CUDA. */
bool gate_is_forked(void);

/* On false, `refusal` says why and the gate is not held. */
bool gate_enter(enum reason *refusal);
bool gate_try_enter(void); /* without waiting */
void gate_leave(void);

/* The holder's sign of life, without which waiting threads give up after some seconds. */
void gate_report_progress(void);
void gate_expect_silence(int64_t ns); /* for so long, they wait without one */

/* The process has waited long enough to exit, so the holder should stop. */
bool gate_is_overdue(void);

/*
 * For a thread that stopped so. The CPU library is about to be torn down too, so it must not be
 * given the rest unless the process lives on, as when an exit handler joins this thread.
 */
void gate_wait_out_exit(void);

/* Exit handlers run latest first, and ours must precede CUDA's: call this when it may add one. */
void gate_close_first_at_exit(void);

/* The same, after a call into cuBLAS: a routine's first use builds state, with destructors. */
void gate_close_first_at_exit_after(enum engine engine, const struct call *call);
