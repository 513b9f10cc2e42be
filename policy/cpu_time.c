#include "policy/cpu_time.h"

#include <stdatomic.h>

#include "core/call/flop_count.h"
#include "core/os/cpus.h"
#include "core/os/stack.h"

#define AVX512_CORE_FLOPS 64e9 /* for each hardware thread, with AVX-512 */
#define CORE_FLOPS 48e9
#define CORE_BYTES_PER_SECOND 30e9 /* from its caches */

/* OpenBLAS reaches about half of the peak on a server, and can do better on a desktop. */
#define USUAL_SHARE_OF_PEAK (2.0 / 3)

/* Without vectors, an eigenproblem or an SVD skips most of its serial work. */
#define SERIAL_SHARE_WITHOUT_VECTORS 0.3

/* LAPACK reduces a wide matrix by LQ in place of QR, whose reflectors are rows and so strided. */
#define SERIAL_COST_OF_LQ 3

static void count_cpus(void *cpus) {
    *(atomic_long *)cpus = cpus_available();
}

struct cpu_rating cpu_rating_of_process(void) {
    static atomic_long cpus;
    if (!cpus)
        on_temporary_stack(count_cpus, (void *)&cpus);
    double flops = CORE_FLOPS;
#if defined(__x86_64__)
    flops = __builtin_cpu_supports("avx512f") ? AVX512_CORE_FLOPS : flops;
#endif
    return (struct cpu_rating){flops * (double)cpus, CORE_BYTES_PER_SECOND * (double)cpus};
}

/*
 * `of_gemm` is a stage's speed relative to gemm's. It is low where half or more of the work is
 * level 2, as in the reduction to tridiagonal form. `serial_ns` is the time for each element
 * that more cores do not shorten, which dominates small and tall calls and solves with one vector.
 * The values are a little better than OpenBLAS's on a 16-core Xeon.
 */
static const struct {
    double of_gemm, serial_ns;
} stages[STAGE_COUNT] = {
    [STAGE_LU] = {0.7, 2},
    [STAGE_CHOLESKY] = {0.7, 1},
    [STAGE_INDEFINITE] = {0.4, 2},
    [STAGE_HERMITIAN_INDEFINITE] = {0.4, 2},
    [STAGE_INDEFINITE_SOLVE] = {0.05, 0.55},
    [STAGE_QR] = {0.4, 12},
    [STAGE_PIVOTED_QR] = {0.09, 20},
    [STAGE_INVERSE] = {0.6, 1},
    [STAGE_SUBSTITUTION] = {1, 0.55},
    [STAGE_ESTIMATE] = {1, 2},
    [STAGE_PRODUCTS] = {0.5, 2},
    [STAGE_TRIDIAGONAL] = {0.09, 60},
    [STAGE_BIDIAGONAL] = {0.07, 200},
    [STAGE_SCHUR] = {0.4, 500},
};

static double serial_seconds(const struct call *call, enum stage stage) {
    double least = (double)min64(call->m, call->n), elements = (double)call->m * (double)call->n;
    if (stage == STAGE_TRIDIAGONAL || stage == STAGE_BIDIAGONAL)
        elements = least * least * (call->wants_vectors ? 1 : SERIAL_SHARE_WITHOUT_VECTORS);
    if (stage == STAGE_SCHUR && !call->wants_vectors)
        elements /= 2;
    if (call->op == OP_ormqr || call->op == OP_unmqr)
        elements += (double)rect_area(call_operand_rect(call, OPERAND_A));
    if (call->op == OP_trtrs || call->op == OP_trcon)
        elements /= 2;
    if (stage == STAGE_QR && call->m < call->n && call->op != OP_geqrf)
        elements *= SERIAL_COST_OF_LQ * (call->wants_vectors ? 2 : 1); /* forming Q repeats it */
    return 1e-9 * stages[stage].serial_ns * elements * (double)element_size(call->type) /
           sizeof(double);
}

static double parallel_seconds(const struct call *call, double flops, double bytes,
                               struct cpu_rating rating) {
    double peak = rating.double_flops * (element_is_single(call->type) ? 2 : 1);
    return larger(flops / peak, bytes / rating.bytes_per_second) / USUAL_SHARE_OF_PEAK;
}

static double lapack_seconds(const struct call *call, struct cpu_rating rating) {
    struct flop_count count = flop_count_of(call);
    double flops = 0, serial = 0;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        flops += count.flops[stage] / stages[stage].of_gemm;
        serial += count.flops[stage] > 0 ? serial_seconds(call, stage) : 0;
    }
    return serial + parallel_seconds(call, flops, count.bytes_in + count.bytes_out, rating);
}

static double level_3_seconds(const struct call *call, struct cpu_rating rating) {
    double m = (double)call->m, n = (double)call->n, k = (double)call->k;
    double inputs = call_family(call) == FAMILY_GENERAL ? (m + n) * k
                    : call_family(call) == FAMILY_SIDED ? k * k / 2
                                                        : n * k;
    return parallel_seconds(call, call_flops(call),
                            (inputs + m * n) * (double)element_size(call->type), rating);
}

double cpu_rated_seconds(const struct call *call, struct cpu_rating rating) {
    if (call_is_lapack(call))
        return lapack_seconds(call, rating);
    struct call level_3 = call_as_level_3(call);
    return level_3_seconds(&level_3, rating);
}
