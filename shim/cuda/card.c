#include "shim/cuda/card.h"

#include <stdio.h>

enum { SINGLE_OPERATIONS_PER_CYCLE = 256 }; /* of one multiprocessor */

#define SHARE_OF_PEAK 0.85

bool card_describe(struct gpu *gpu, struct card_rating *rating) {
    int multiprocessors, kilohertz, ratio;
    if (!DRIVER(gpu, cuDeviceGet, &gpu->card, gpu->index) ||
        !DRIVER(gpu, cuDeviceGetAttribute, &multiprocessors,
                NV_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->card) ||
        !DRIVER(gpu, cuDeviceGetAttribute, &kilohertz, NV_CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
                gpu->card) ||
        !DRIVER(gpu, cuDeviceGetAttribute, &ratio,
                NV_CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, gpu->card))
        return false;
    rating->f32 = SHARE_OF_PEAK * SINGLE_OPERATIONS_PER_CYCLE * 1e3 * larger(multiprocessors, 1) *
                  larger(kilohertz, 1);
    /* Where double runs at half the rate, tensor cores make up the other half. */
    rating->f64 = rating->f32 / (ratio > 2 ? ratio : 1);
    return true;
}

/* Over PCIe a peer's copy uses the same link as the host's. Only NVLink has native atomics. */
bool cards_have_nvlink(const struct gpu *a, const struct gpu *b) {
    int atomics = 0;
    return a->card == b->card || (cuda.cuDeviceGetP2PAttribute(
                                      &atomics, NV_CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                                      a->card, b->card) == NV_CUDA_SUCCESS &&
                                  atomics);
}

bool card_name(struct gpu *gpu, char *name, int size) {
    return DRIVER(gpu, cuDeviceGetName, name, size, gpu->card);
}

void card_add_nearby_cpus(const struct gpu *gpu, cpu_set_t *cpus) {
    char address[32], path[96];
    unsigned domain, bus, slot, function;
    /* Linux spells the same address in lower case. */
    if (cuda.cuDeviceGetPCIBusId(address, sizeof address, gpu->card) != NV_CUDA_SUCCESS ||
        sscanf(address, "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4)
        return;
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%04x:%02x:%02x.%x/local_cpulist", domain, bus,
             slot, function);
    cpus_add_listed(path, cpus);
}
