/* Turns CUDA's status codes into words. */
#pragma once

#include "shim/cuda/loader.h"

/* The first failure since it was cleared. */
struct gpu_error {
    bool happened, out_of_memory;
    char text[128];
};

bool driver_succeeded(struct gpu_error *error, const char *function, cuda_status status);
bool cublas_succeeded(struct gpu_error *error, const char *function, cuda_status status);
bool cusparse_succeeded(struct gpu_error *error, const char *function, cuda_status status);
bool cusolver_succeeded(struct gpu_error *error, const char *function, cuda_status status);

/* Each calls the function, and notes a failure in the owner's `error`. */
#define DRIVER(owner, function, ...) \
    driver_succeeded(&(owner)->error, #function, cuda.function(__VA_ARGS__))
#define CUBLAS(owner, function, ...) \
    cublas_succeeded(&(owner)->error, #function, cuda.function(__VA_ARGS__))
#define CUSPARSE(owner, function, ...) \
    cusparse_succeeded(&(owner)->error, #function, cuda.function(__VA_ARGS__))
#define CUSOLVER(owner, function, ...) \
    cusolver_succeeded(&(owner)->error, #function, cuda.function(__VA_ARGS__))
