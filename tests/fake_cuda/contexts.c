/* Devices, contexts, and each thread's stack of them. */
#include <stdlib.h>

#include "tests/fake_cuda/fake.h"

enum { DEEPEST_STACK = 8, DRIVER_VERSION = 13000 };

static _Thread_local cuda_context stack[DEEPEST_STACK];
static _Thread_local int depth;
static _Thread_local unsigned capture_mode;

/* Each entry of CUDA_VISIBLE_DEVICES shows one device, up to the first that does not exist. */
static int visible_devices(void) {
    int64_t present = fake_variable("FAKE_CUDA_DEVICES", 1);
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return (int)present;
    for (int count = 0;; count++) {
        char *end;
        long index = strtol(list, &end, 10);
        if (end == list || index < 0 || index >= present)
            return count;
        list = end + (*end == ',');
    }
}

cuda_context fake_current_context(void) {
    fake_require(depth > 0, "no context is current");
    return stack[depth - 1];
}

cuda_status cuInit(unsigned flags) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    fake_require(flags == 0, "cuInit takes no flags");
    return visible_devices() ? NV_CUDA_SUCCESS : NV_CUDA_ERROR_NO_DEVICE;
}

cuda_status cuDriverGetVersion(int *version) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    *version = DRIVER_VERSION;
    return NV_CUDA_SUCCESS;
}

cuda_status cuThreadExchangeStreamCaptureMode(unsigned *mode) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    unsigned previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return NV_CUDA_SUCCESS;
}

cuda_status cuDeviceGetCount(int *count) {
    if (!fake_is_initialised())
        return NV_CUDA_ERROR_NOT_INITIALIZED;
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    *count = visible_devices();
    return NV_CUDA_SUCCESS;
}

cuda_status cuDeviceGet(int *device, int index) {
    FAKE_CALL(index, NV_CUDA_ERROR_LAUNCH_FAILED);
    fake_require(index >= 0 && index < visible_devices(), "no such device");
    *device = index;
    return NV_CUDA_SUCCESS;
}

cuda_status cuCtxCreate_v2(cuda_context *context, unsigned flags, int device) {
    FAKE_CALL(device, NV_CUDA_ERROR_OUT_OF_MEMORY);
    fake_require(flags == 0 && device >= 0 && device < visible_devices(), "no such device");
    fake_require(depth < DEEPEST_STACK, "contexts are piling up on the thread's stack");
    *context = stack[depth++] = fake_allocate(sizeof **context);
    (*context)->device = device;
    return NV_CUDA_SUCCESS;
}

cuda_status cuCtxPopCurrent_v2(cuda_context *context) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    *context = fake_current_context();
    depth--;
    return NV_CUDA_SUCCESS;
}

cuda_status cuCtxGetCurrent(cuda_context *context) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    *context = depth ? stack[depth - 1] : NULL;
    return NV_CUDA_SUCCESS;
}

/* Replaces the top of the stack; NULL pops it. */
cuda_status cuCtxSetCurrent(cuda_context context) {
    FAKE_CALL(NO_DEVICE, NV_CUDA_ERROR_LAUNCH_FAILED);
    if (depth > 0)
        depth--;
    if (context)
        stack[depth++] = context;
    return NV_CUDA_SUCCESS;
}
