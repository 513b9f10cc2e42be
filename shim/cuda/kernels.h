#pragma once

#include "core/call.h"
#include "shim/cuda/api.h"

/* Hands a gemm or a sided call, with its matrices in device memory, to cuBLAS. */
cuda_status kernel_submit(cublas_handle handle, const struct call *call);
