/*
 * Times cuBLASXt's gemm with one handle for all calls, on memory that is pinned beforehand.
 * Usage: pinned_xt CASE...   Prints a JSON line for each, with its best time and tile.
 */
#include <sys/mman.h>

#include "core/util/clock.h"
#include "shim/cuda/card.h"
#include "shim/cuda/host.h"
#include "shim/cuda/kernels.h"
#include "shim/cuda/loader.h"
#include "tests/bench/cases.h"

enum { SMALLEST_TILE = 512, MAX_TILES = 8 };

static struct gpu gpu;

#define GPU(call) require(call, gpu.error.text)

/* The values vary, because zeros draw less power and run faster. */
static struct span pin_operand(struct call *call, enum operand operand) {
    int64_t bytes = call_operand_bytes(call, operand);
    double *values =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(values != MAP_FAILED && call->type == TYPE_D, "out of memory, or not a dgemm");
    madvise(values, (size_t)bytes, MADV_HUGEPAGE);
#pragma omp parallel for
    for (int64_t i = 0; i < bytes / (int64_t)sizeof *values; i++)
        values[i] = (double)(i * 7919 % 10007) / 10007 - 0.5;
    GPU(gpu_pin(&gpu, values, (size_t)bytes));
    call->matrices[operand] = (struct matrix){values, call_operand_rect(call, operand).rows.count};
    return (struct span){(int64_t)values, bytes};
}

static void time_case(xt_handle handle, struct bench_case bench) {
    struct call *call = &bench.call;
    struct span pinned[OPERAND_COUNT];
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        pinned[i] = pin_operand(call, i);
    int64_t best_ns = INT64_MAX, best_tile = 0;
    for (int64_t tile = SMALLEST_TILE; tile == SMALLEST_TILE || tile < 2 * call->n; tile *= 2) {
        if (tile * MAX_TILES < call->n)
            continue;
        GPU(CUBLAS(&gpu, cublasXtSetBlockDim, handle, (int)tile));
        for (int i = 0; i < bench.calls; i++) {
            int64_t started = clock_ns();
            GPU(cublas_succeeded(&gpu.error, "gemm",
                                 kernel_run_in_xt(handle, call, call->matrices[OPERAND_C])));
            int64_t elapsed = clock_ns() - started;
            best_tile = elapsed < best_ns ? tile : best_tile;
            best_ns = min64(best_ns, elapsed);
        }
    }
    printf("{\"seconds\":%.9f,\"tile\":%ld}\n", seconds_of(best_ns), best_tile);
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        require(host_unpin(gpu.context, pinned[i]), "the driver is failing");
        munmap(call->matrices[i].data, (size_t)pinned[i].count);
    }
}

int main(int argc, char **argv) {
    int count;
    const char *problem = cuda_load_driver(&count);
    problem = problem ? problem : cuda_load_cublas();
    require(!problem, problem);
    struct card_rating rating;
    xt_handle handle;
    GPU(card_describe(&gpu, &rating) &&
        DRIVER(&gpu, cuDevicePrimaryCtxRetain, &gpu.context, gpu.card) && gpu_enter(&gpu) &&
        CUBLAS(&gpu, cublasXtCreate, &handle) &&
        CUBLAS(&gpu, cublasXtDeviceSelect, handle, 1, &gpu.index));
    for (int i = 1; i < argc; i++)
        time_case(handle, case_of(argv[i]));
    return 0;
}
