#pragma once

#include <stdbool.h>

/* Whether a program or library with this file uses CUDA. Those that blasx loads do not count. */
bool file_is_cuda_client(const char *path);
