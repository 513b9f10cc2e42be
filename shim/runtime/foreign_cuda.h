/* Whether anything else in the process uses CUDA. Only for the holder of the gate, on a visit. */
#pragma once

#include <stdbool.h>

/* Once true, always true. */
bool foreign_cuda_exists(void);

/* For a sign seen elsewhere. */
void foreign_cuda_note(void);
