#include "shim/cuda/host.h"

bool host_pin(cuda_context context, struct span pages) {
    return context_enter(context) &&
           cuda.cuMemHostRegister_v2(pointer_to((cuda_pointer)pages.start), (size_t)pages.count,
                                     NV_CU_MEMHOSTREGISTER_PORTABLE) == NV_CUDA_SUCCESS;
}

bool host_unpin(cuda_context context, struct span pages) {
    return context_enter(context) &&
           cuda.cuMemHostUnregister(pointer_to((cuda_pointer)pages.start)) == NV_CUDA_SUCCESS;
}

enum host_kind host_kind_at(cuda_context context, int64_t address, struct span *range) {
    unsigned names[] = {NV_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, NV_CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        NV_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        NV_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0;
    void *values[] = {&type, &is_managed, &range->start, &range->count};
    *range = (struct span){0, 0};
    if (!context_enter(context) ||
        cuda.cuPointerGetAttributes(COUNT_OF(names), names, values, (cuda_pointer)address) !=
            NV_CUDA_SUCCESS)
        return HOST_UNKNOWN;
    return !type                                          ? HOST_ORDINARY
           : type == NV_CU_MEMORYTYPE_HOST && !is_managed ? HOST_PINNED
                                                          : HOST_UNKNOWN;
}
