/* Opens the CUDA libraries on first need. */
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

/* The driver's name for a status. */
const char *cuda_status_name(cuda_status status);

/*
 * Whether the program has loaded a CUDA runtime that nobody has started yet. Starting it would fix
 * CUDA_VISIBLE_DEVICES and bar forked children from CUDA, which is the program's to decide.
 */
bool cuda_awaits_program(void);

/* Each returns NULL, or what is missing. cuBLAS is large, so it is loaded only if a GPU exists. */
const char *cuda_load_driver(int *device_count);
const char *cuda_load_cublas(void);
const char *cuda_load_cusparse(void);
const char *cuda_load_cusolver(void);

/* Whether someone else loaded the driver first, or has started a runtime on it. */
bool cuda_driver_is_shared(void);

/* The files in use; NULL for any that is not loaded. */
struct cuda_files {
    const char *driver, *cublas, *cusparse, *cusolver;
};

struct cuda_files cuda_loaded_files(void);
