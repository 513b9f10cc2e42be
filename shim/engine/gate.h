/* Lets one thread at a time use CUDA, and none after a fork or once the process is exiting. */
#pragma once

#include <stdbool.h>

#include "core/call.h"
#include "core/reason.h"
#include "core/work.h"

/* On false, `refusal` says why and the gate is not held. */
bool gate_enter(enum reason *refusal);
void gate_leave(void);

/* The holder's sign of life, without which waiting threads give up after some seconds. */
void gate_report_progress(void);

/* The process is waiting to exit, so the holder should leave as soon as it can. */
bool gate_is_closing(void);

/* Exit handlers run latest first, and ours must precede CUDA's: call this when it may add one. */
void gate_close_first_at_exit(void);

/* The same, after a call into cuBLAS: it builds state, with destructors, on a routine's first use.
 */
void gate_close_first_at_exit_after(enum engine engine, const struct call *call);
