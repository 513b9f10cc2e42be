/* Reads an ELF file to tell whether it uses CUDA. */
#pragma once

#include <stdbool.h>

/* Returns whether the program or library uses CUDA. The libraries that we load do not count. */
bool file_is_cuda_client(const char *path);
