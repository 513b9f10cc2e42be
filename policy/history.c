#include "policy/history.h"

#include <stdatomic.h>
#include <unistd.h>

#include "core/call/flop_count.h"
#include "core/os/cpus.h"

enum {
    PATIENCE = 50,            /* a way is tried again after so many of its calls' worth of time */
    LEAST_TYPICAL_EDGE = 128, /* a thinner call says little about other shapes */
};

#define WIDE_CORE_FLOPS 64e9 /* for each hardware thread, with AVX-512 */
#define CORE_FLOPS 48e9
#define CORE_BYTES_PER_SECOND 30e9 /* from its caches */

/* What an untimed shape is taken to need: times its floor, and times what other shapes needed. */
static const double at_best[] = {[WAY_CPU] = 1, [WAY_GPU] = 1.25, [WAY_RESIDENT] = 1.25};
static const double of_typical[] = {[WAY_CPU] = 0.5, [WAY_GPU] = 1, [WAY_RESIDENT] = 1};

struct cpu_rating cost_rate_cpu(void) {
    static atomic_long cpus;

    /* The main thread's, since an OpenMP worker may be bound to one core. */
    if (!cpus)
        cpus = cpus_available(getpid());
    double flops = CORE_FLOPS;
#if defined(__x86_64__)
    flops = __builtin_cpu_supports("avx512f") ? WIDE_CORE_FLOPS : flops;
#endif
    return (struct cpu_rating){flops * (double)cpus, CORE_BYTES_PER_SECOND * (double)cpus};
}

/* The most of the processors' peak that a good LAPACK reaches. Reductions are half level 2. */
static double solver_floor(const struct call *call, struct cpu_rating rating) {
    static const double of_peak[STAGE_COUNT] = {
        [STAGE_LU] = 0.7,       [STAGE_CHOLESKY] = 0.7,     [STAGE_INDEFINITE] = 0.4,
        [STAGE_QR] = 0.4,       [STAGE_INVERSE] = 0.6,      [STAGE_SUBSTITUTION] = 1,
        [STAGE_PRODUCTS] = 0.5, [STAGE_TRIDIAGONAL] = 0.09, [STAGE_BIDIAGONAL] = 0.07};
    struct effort effort = effort_of(call);
    double flops = 0;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        flops += effort.flops[stage] / of_peak[stage];
    return larger(flops / rating.double_flops / (element_is_single(call->type) ? 2 : 1),
                  (effort.bytes_in + effort.bytes_out) / rating.bytes_per_second);
}

static double level_3_floor(const struct call *call, struct cpu_rating rating) {
    double m = (double)call->m, n = (double)call->n, k = (double)call->k;
    double inputs = call_family(call) == FAMILY_GENERAL ? (m + n) * k
                    : call_family(call) == FAMILY_SIDED ? k * k / 2
                                                        : n * k;
    return larger(call_flops(call) / rating.double_flops / (element_is_single(call->type) ? 2 : 1),
                  (inputs + m * n) * (double)element_size(call->type) / rating.bytes_per_second);
}

double cost_cpu_floor(const struct call *call, struct cpu_rating rating) {
    if (call_is_lapack(call))
        return solver_floor(call, rating);
    struct call work = call_as_level_3(call);
    return level_3_floor(&work, rating);
}

/* Two for each doubling. */
static uint64_t size_class(int64_t size) {
    int top = 63 - __builtin_clzll((uint64_t)size);
    return (uint64_t)(2 * top) + (top > 0 && (size >> (top - 1) & 1));
}

static uint64_t shape_of(const struct call *call) {
    const uint64_t fields[] = {call->op + 1U,
                               call->type,
                               size_class(call->m),
                               size_class(call->n),
                               size_class(call->k),
                               (call->trans_a == 'N') + 2U * (call->trans_b == 'N') +
                                   4U * (call->side == 'L') + 8U * call_reads_output(call) +
                                   16U * call->wants_vectors};
    uint64_t shape = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        shape = shape << 8 | fields[i];
    return shape;
}

static struct shape_record *record_for(struct experience *experience, uint64_t shape) {
    return &experience->records[shape * 0x9E3779B97F4A7C15 >> (64 - SHAPE_RECORD_BITS)];
}

/* One slow call may be chance, so the faster of the two counts. */
static double ratio_of(const struct samples *samples, double if_untimed) {
    double latest = samples->latest, earlier = samples->earlier;
    return smaller(latest > 0 ? latest : if_untimed, earlier > 0 ? earlier : if_untimed);
}

static double predicted_ratio(struct experience *experience, const struct call *call, enum way way,
                              double floor) {
    const struct samples *typical = &experience->typical[call->type][way];
    double usual =
        call_is_lapack(call) ? 0 : ratio_of(typical, way == WAY_CPU ? typical->latest : 0);
    double ratio = larger(at_best[way], of_typical[way] * usual);
    uint64_t shape = shape_of(call);
    const struct shape_record *record = record_for(experience, shape);
    if (record->shape != shape)
        return ratio;
    ratio = ratio_of(&record->samples[way], ratio);
    return record->neglected[way] > PATIENCE * ratio * floor ? smaller(ratio, at_best[way]) : ratio;
}

struct costs cost_predict(struct experience *experience, const struct call *call,
                          struct costs floors) {
    struct costs costs;
    for (enum way way = 0; way < WAY_COUNT; way++)
        costs.of[way] =
            floors.of[way] *
            (experience ? predicted_ratio(experience, call, way, floors.of[way]) : at_best[way]);
    return costs;
}

static void add_sample(struct samples *samples, double ratio) {
    samples->earlier = atomic_exchange(&samples->latest, (float)ratio);
}

void cost_learn(struct experience *experience, const struct call *call, struct costs floors,
                enum way way, double seconds) {
    uint64_t shape = shape_of(call);
    struct shape_record *record = record_for(experience, shape);
    if (atomic_exchange(&record->shape, shape) != shape)
        for (enum way each = 0; each < WAY_COUNT; each++)
            record->samples[each].latest = record->samples[each].earlier = record->neglected[each] =
                0;
    add_sample(&record->samples[way], seconds / floors.of[way]);
    for (enum way each = 0; each < WAY_COUNT; each++)
        record->neglected[each] = each == way ? 0 : record->neglected[each] + (float)seconds;
    /* A solver's speed depends too much on its size to say anything of other calls. */
    if (!call_is_lapack(call) && min64(call->m, min64(call->n, call->k)) >= LEAST_TYPICAL_EDGE)
        add_sample(&experience->typical[call->type][way], seconds / floors.of[way]);
}
