/*
 * Opens the CUDA libraries on first use, and holds the table of their functions. Loading needs the
 * GPU lock.
 */
#pragma once

#include "shim/cuda/solver_api.h"
#include "shim/cuda/sparse_api.h"

#define CUDA_MEMBER(name, ...) \
    cuda_status (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)

struct cuda_functions {
    DRIVER_FUNCTIONS(CUDA_MEMBER)
    CUBLAS_FUNCTIONS(CUDA_MEMBER)
    CUSPARSE_FUNCTIONS(CUDA_MEMBER)
    CUSOLVER_FUNCTIONS(CUDA_MEMBER)
};

extern struct cuda_functions cuda;

/* Returns the driver's name for a status, such as "CUDA_ERROR_OUT_OF_MEMORY". */
const char *cuda_status_name(cuda_status status);

/*
 * Returns whether the program has loaded a CUDA runtime that nobody has started yet. Starting it
 * would fix CUDA_VISIBLE_DEVICES and bar forked children from CUDA, which is for the program to
 * decide. Any thread may ask.
 */
bool cuda_awaits_program(void);

/*
 * Each returns NULL on success, or else a message that lasts until the next load. Load the driver
 * first and cuBLAS second. They are separate because cuBLAS is large, and useless without a GPU.
 */
const char *cuda_load_driver(int *device_count);
const char *cuda_load_cublas(void);
const char *cuda_load_cusparse(void);
const char *cuda_load_cusolver(void);

/* Returns whether other code loaded the driver before us, or has started a runtime on it. */
bool cuda_driver_is_shared(void);

/* These are the paths of the libraries in use. One that is not loaded is NULL. */
struct cuda_files {
    const char *driver, *cublas, *cusparse, *cusolver;
};

struct cuda_files cuda_loaded_files(void);
