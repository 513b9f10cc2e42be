/* Detects whether anything else in the process uses CUDA. Use it inside a context guard. */
#pragma once

#include "shim/runtime/channel.h"

/* Once this has returned true, it always does. */
bool foreign_cuda_exists(const struct channel *channel);

/* Records that the caller has seen such a use, such as a current context or pinned memory. */
void foreign_cuda_note(const struct channel *channel);
