#pragma once

#include "core/call/call.h"
#include "shim/cuda/api.h"

/* Hands a gemm or a sided call, with its matrices in device memory, to cuBLAS. */
cuda_status kernel_submit(cublas_handle handle, const struct call *call);

/* C = op(A), in device memory. The operation does not matter. */
cuda_status kernel_copy(cublas_handle handle, const struct call *call);

bool kernel_exists_in_xt(const struct call *call);

/* On host memory, and to the end. `input` is a copy of what C holds, for trmm to read. */
cuda_status kernel_run_in_xt(xt_handle handle, const struct call *call, struct matrix input);
