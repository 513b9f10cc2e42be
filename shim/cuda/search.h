/* Where CUDA's libraries are: in a toolkit, a conda environment or pip's wheels. */
#pragma once

/* The first that is found, no newer than `major`, which becomes its version. NULL if none is. */
void *cuda_open_cublas(int *major);

/* Another of the toolkit's libraries, from beside that cuBLAS if it is there. NULL if missing. */
void *cuda_open_library(const char *name);

enum { NEWEST_CUDA = 13, OLDEST_CUDA = 12 };
