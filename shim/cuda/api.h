/*
 * The part of CUDA that we use, declared here so that building needs no toolkit. It is the same in
 * CUDA 12 and 13. tests/unit/check_cuda_headers.c holds it to the real headers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef unsigned cuda_status;
typedef unsigned long long cuda_pointer;
typedef struct CUctx_st *cuda_context;
typedef struct CUstream_st *cuda_stream;
typedef struct CUevent_st *cuda_event;
typedef struct cublasContext *cublas_handle;
struct CUDA_MEMCPY2D_st;
struct float2;
struct double2;

/* Each is NV_ plus its name in the toolkit. */
#define CUDA_CONSTANTS(X)                      \
    X(CUDA_SUCCESS, 0)                         \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)             \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)           \
    X(CUDA_ERROR_NO_DEVICE, 100)               \
    X(CUDA_ERROR_NOT_READY, 600)               \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)           \
    X(CU_STREAM_NON_BLOCKING, 1)               \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)       \
    X(CU_EVENT_DISABLE_TIMING, 2)              \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)          \
    X(CU_MEMORYTYPE_HOST, 1)                   \
    X(CU_MEMORYTYPE_DEVICE, 2)                 \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)           \
    X(CUBLAS_STATUS_EXECUTION_FAILED, 13)      \
    X(CUBLAS_DEFAULT_MATH, 0)                  \
    X(CUBLAS_PEDANTIC_MATH, 2)                 \
    X(CUBLAS_TF32_TENSOR_OP_MATH, 3)           \
    X(CUBLAS_FP32_EMULATED_BF16X9_MATH, 4)     \
    X(CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH, 8) \
    X(CUBLAS_OP_N, 0)                          \
    X(CUBLAS_OP_T, 1)                          \
    X(CUBLAS_OP_C, 2)                          \
    X(CUBLAS_SIDE_LEFT, 0)                     \
    X(CUBLAS_SIDE_RIGHT, 1)                    \
    X(CUBLAS_FILL_MODE_LOWER, 0)               \
    X(CUBLAS_FILL_MODE_UPPER, 1)               \
    X(CUBLAS_DIAG_NON_UNIT, 0)                 \
    X(CUBLAS_DIAG_UNIT, 1)

#define CUDA_ENUMERATOR(name, value) NV_##name = (value),
enum { CUDA_CONSTANTS(CUDA_ENUMERATOR) };

/* CUDA_MEMCPY2D is two of these, the source first, and then the extent. */
struct cuda_copy_end {
    size_t x_bytes, y;
    unsigned memory_type;
    void *host;
    cuda_pointer device;
    void *array;
    size_t pitch;
};

struct cuda_copy_2d {
    struct cuda_copy_end from, to;
    size_t width_bytes, height;
};

#define DRIVER_FUNCTIONS(X)                                                  \
    X(cuInit, unsigned)                                                      \
    X(cuDriverGetVersion, int *)                                             \
    X(cuGetErrorName, cuda_status, const char **)                            \
    X(cuThreadExchangeStreamCaptureMode, unsigned *)                         \
    X(cuDeviceGetCount, int *)                                               \
    X(cuDeviceGet, int *, int)                                               \
    X(cuCtxCreate_v2, cuda_context *, unsigned, int)                         \
    X(cuCtxPopCurrent_v2, cuda_context *)                                    \
    X(cuCtxGetCurrent, cuda_context *)                                       \
    X(cuCtxSetCurrent, cuda_context)                                         \
    X(cuStreamCreate, cuda_stream *, unsigned)                               \
    X(cuStreamSynchronize, cuda_stream)                                      \
    X(cuEventCreate, cuda_event *, unsigned)                                 \
    X(cuEventRecord, cuda_event, cuda_stream)                                \
    X(cuEventQuery, cuda_event)                                              \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                   \
    X(cuMemAlloc_v2, cuda_pointer *, size_t)                                 \
    X(cuMemFree_v2, cuda_pointer)                                            \
    X(cuMemHostRegister_v2, void *, size_t, unsigned)                        \
    X(cuMemcpyHtoDAsync_v2, cuda_pointer, const void *, size_t, cuda_stream) \
    X(cuMemcpyDtoHAsync_v2, void *, cuda_pointer, size_t, cuda_stream)       \
    X(cuMemcpy2DAsync_v2, const struct CUDA_MEMCPY2D_st *, cuda_stream)

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define CUBLAS_GEMM_PARAMETERS(T)                                                                \
    cublas_handle, unsigned, unsigned, int, int, int, const T *, const T *, int, const T *, int, \
        const T *, T *, int
#define CUBLAS_TRSM_PARAMETERS(T)                                                               \
    cublas_handle, unsigned, unsigned, unsigned, unsigned, int, int, const T *, const T *, int, \
        T *, int
#define CUBLAS_TRMM_PARAMETERS(T)                                                               \
    cublas_handle, unsigned, unsigned, unsigned, unsigned, int, int, const T *, const T *, int, \
        const T *, int, T *, int
#define CUBLAS_SYMM_PARAMETERS(T)                                                           \
    cublas_handle, unsigned, unsigned, int, int, const T *, const T *, int, const T *, int, \
        const T *, T *, int
// NOLINTEND(bugprone-macro-parentheses)

#define CUBLAS_FOUR_TYPES(X, routine, parameters)       \
    X(cublasS##routine##_v2, parameters(float))         \
    X(cublasD##routine##_v2, parameters(double))        \
    X(cublasC##routine##_v2, parameters(struct float2)) \
    X(cublasZ##routine##_v2, parameters(struct double2))

#define CUBLAS_FUNCTIONS(X)                                   \
    X(cublasCreate_v2, cublas_handle *)                       \
    X(cublasSetStream_v2, cublas_handle, cuda_stream)         \
    X(cublasSetMathMode, cublas_handle, unsigned)             \
    CUBLAS_FOUR_TYPES(X, gemm, CUBLAS_GEMM_PARAMETERS)        \
    CUBLAS_FOUR_TYPES(X, symm, CUBLAS_SYMM_PARAMETERS)        \
    X(cublasChemm_v2, CUBLAS_SYMM_PARAMETERS(struct float2))  \
    X(cublasZhemm_v2, CUBLAS_SYMM_PARAMETERS(struct double2)) \
    CUBLAS_FOUR_TYPES(X, trmm, CUBLAS_TRMM_PARAMETERS)        \
    CUBLAS_FOUR_TYPES(X, trsm, CUBLAS_TRSM_PARAMETERS)
