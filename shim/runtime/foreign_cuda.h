/* Whether anything else in the process uses CUDA. Ask only inside a context guard. */
#pragma once

#include "shim/runtime/channel.h"

/* Once true, always true. */
bool foreign_cuda_exists(const struct channel *channel);

/* For a sign seen elsewhere. */
void foreign_cuda_note(const struct channel *channel);
