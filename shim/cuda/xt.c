#include "shim/cuda/xt.h"

#include <string.h>

#include "shim/cuda/kernels.h"

static void close_handle(struct xt *xt) {
    if (xt->handle)
        cuda.cublasXtDestroy(xt->handle);
    xt->handle = NULL;
}

/* A handle's GPUs can be selected only once. */
static bool open_handle(struct xt *xt, const struct gpu_list *gpus) {
    if (xt->handle && xt->gpus.count == gpus->count &&
        memcmp(xt->gpus.indices, gpus->indices, gpus->count * sizeof *gpus->indices) == 0)
        return true;
    close_handle(xt);
    xt->gpus = *gpus;
    xt_handle handle;
    if (!CUBLAS(xt, cublasXtCreate, &handle))
        return false;
    xt->handle = handle;
    return CUBLAS(xt, cublasXtDeviceSelect, handle, (int)gpus->count, xt->gpus.indices);
}

static void drain_primary_context(struct xt *xt, int index) {
    int card;
    cuda_context context;
    if (!DRIVER(xt, cuDeviceGet, &card, index) ||
        !DRIVER(xt, cuDevicePrimaryCtxRetain, &context, card))
        return;
    if (DRIVER(xt, cuCtxSetCurrent, context))
        cuda.cuCtxSynchronize();
    cuda.cuDevicePrimaryCtxRelease_v2(card);
}

bool xt_run(struct xt *xt, const struct gpu_list *gpus, int tile, const struct call *call,
            struct matrix copy_of_c) {
    xt->error.happened = false;
    if (open_handle(xt, gpus) && CUBLAS(xt, cublasXtSetBlockDim, xt->handle, tile) &&
        cublas_succeeded(&xt->error, operation_name(call->op),
                         kernel_run_in_xt(xt->handle, call, copy_of_c)))
        return true;
    for (size_t i = 0; i < gpus->count; i++)
        drain_primary_context(xt, gpus->indices[i]);
    close_handle(xt);
    return false;
}
