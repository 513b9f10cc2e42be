#include "shim/cuda/xt.h"

#include "shim/cuda/kernels.h"

static void drain_primary_context(struct xt_job *job, int index) {
    int card;
    cuda_context context;
    if (!DRIVER(job, cuDeviceGet, &card, index) ||
        !DRIVER(job, cuDevicePrimaryCtxRetain, &context, card))
        return;
    if (DRIVER(job, cuCtxSetCurrent, context))
        cuda.cuCtxSynchronize();
    cuda.cuDevicePrimaryCtxRelease_v2(card);
}

/* Each call makes its own handle, since one that we kept would not survive a cudaDeviceReset. */
void xt_run(struct xt_job *job) {
    xt_handle handle;
    if (!CUBLAS(job, cublasXtCreate, &handle))
        return;
    if (CUBLAS(job, cublasXtDeviceSelect, handle, (int)job->gpus.count, job->gpus.indices) &&
        CUBLAS(job, cublasXtSetBlockDim, handle, job->tile))
        cublas_succeeded(&job->error, operation_name(job->call->op),
                         kernel_run_in_xt(handle, job->call, view_matrix(job->copy_of_c)));
    for (size_t i = 0; i < job->gpus.count && job->error.happened; i++)
        drain_primary_context(job, job->gpus.indices[i]);
    cuda.cublasXtDestroy(handle);
}
