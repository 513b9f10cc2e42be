/* Lets one thread at a time use CUDA, and none after a fork or once the process is exiting. */
#pragma once

#include <stdbool.h>

#include "core/reason.h"

/* On false, `refusal` says why and the gate is not held. */
bool gate_enter(enum reason *refusal);
void gate_leave(void);

/* The holder's sign of life, without which waiting threads give up after some seconds. */
void gate_report_progress(void);

/* Exit handlers run latest first, and ours must precede CUDA's: call this when it may add one. */
void gate_close_first_at_exit(void);
