/* Finds CUDA's libraries in a toolkit, a conda environment or pip's wheels. */
#pragma once

/*
 * Opens the first cuBLAS found whose version is at most `*major`, and sets `*major` to that
 * version. Returns NULL if there is none.
 */
void *cuda_open_cublas(int *major);

/* Opens another CUDA library, preferring the one beside that cuBLAS. Returns NULL if missing. */
void *cuda_open_library(const char *name);

enum { NEWEST_CUDA = 13, OLDEST_CUDA = 12 };
