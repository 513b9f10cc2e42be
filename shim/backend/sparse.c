#include "shim/backend/sparse.h"

#include <stdlib.h>

#include "core/util/clock.h"
#include "core/util/warn.h"
#include "shim/backend/resident.h"
#include "shim/backend/tiles.h"
#include "shim/cache/csr_cache.h"
#include "shim/model/predict.h"
#include "shim/runtime/init.h"
#include "shim/staging/to_csr.h"

enum { SHORT_CHAIN = 256, CHANCE = 4096 };

#define SAMPLE_ERROR 2 /* by which the true density may exceed the sample's before we give up */
#define MAX_SHARE_OF_DENSE_TIME 0.9 /* that route tends to beat its forecast */
#define SUNK_COST 1.25 /* once the operand is compressed, turning back wastes about this much */

struct choice {
    const struct call *call;
    const struct engine_options *options;
    const struct device_group *group;
    uint64_t reuse; /* if the sparse operand has one */
    double dense_seconds;
};

const char *sparse_load(void) {
    static struct optional_library library = {.load = cuda_load_cusparse};
    return init_load_library(&library);
}

static double predict_dense(const struct call *call, const struct engine_options *options,
                            struct device_group *group) {
    if (options->reuse.id)
        return predict_seconds(call, &group->machine, with_resident(options->reuse.operand));
    struct machine machine = group_machine(group);
    double seconds = group_draft(group, call, options)
                         ? predict_seconds(call, &machine, (struct method){.plans = group->plans})
                         : group->division.seconds;
    group_free_plans(group);
    return seconds;
}

static double predict(const struct choice *choice, const struct sparsity *sparsity) {
    struct method method = {.cached.form = CACHED_CSR,
                            .sparsity = sparsity,
                            .needs_conversion = !choice->reuse,
                            .rated_f32 = choice->group->devices[0]->rating.f32,
                            .tile = choice->options->tile};
    return predict_seconds(choice->call, &choice->group->machine, method);
}

/* A density that the user set decides, unless a long chain would make the solve crawl. */
static bool is_worthwhile(const struct choice *choice, const struct sparsity *sparsity,
                          double allowance) {
    return (sparsity->limit > 0 && sparsity->chain <= SHORT_CHAIN) ||
           predict(choice, sparsity) < allowance * choice->dense_seconds;
}

static bool can_load(const struct sparsity *sparsity) {
    static atomic_bool warned;
    const char *missing = sparse_load();
    if (missing && sparsity->limit > 0)
        warn_once(&warned, "sparse_max_density is set, but %s; the dense route does the work",
                  missing);
    return !missing;
}

/* `origin` loses its habit unless the operand is sealed. */
static bool recall_or_compress(const struct choice *choice, struct csr_origin *origin,
                               struct csr *csr, struct outcome *outcome) {
    const struct call *call = choice->call;
    const struct sparsity *sample = &choice->options->sparsity;
    double area = (double)rect_area(call_operand_rect(call, sample->operand));
    double most = sample->limit > 0
                      ? sample->limit * area + 0.5 / MILLION
                      : SAMPLE_ERROR * sample->density * area + CHANCE + (double)call->k;
    if (csr_cache_recall(*origin, (int64_t)most, csr)) {
        outcome->resident = RESIDENT_FOUND;
        return true;
    }
    if (origin->reuse && resident_protect(&choice->group->devices[0]->gpu, call, choice->options))
        outcome->resident = RESIDENT_MADE;
    else
        origin->reuse = 0;
    return to_csr(call, sample->operand, (int64_t)most, csr);
}

static struct gpu_sparse *compress_to_gpu(const struct choice *choice, struct outcome *outcome) {
    const struct call *call = choice->call;
    struct sparsity exact = choice->options->sparsity;
    struct csr_origin origin = {choice->reuse,
                                {(char)call_trans(call, exact.operand), call->uplo, call->diag,
                                 (char)call_acts_on_right(call, exact.operand)}};
    struct csr csr;
    if (!recall_or_compress(choice, &origin, &csr, outcome))
        return NULL;
    exact.density =
        (double)csr.nonzeros / (double)rect_area(call_operand_rect(call, exact.operand));
    exact.chain = csr.uplo ? csr_longest_chain(&csr) : 0;
    if (!is_worthwhile(choice, &exact, SUNK_COST)) {
        free(csr.block);
        return NULL;
    }
    outcome->stats = (struct call_stats){.engine = ENGINE_CUSPARSE,
                                         .nonzeros = csr.nonzeros,
                                         .predicted_ns = ns_of(predict(choice, &exact))};
    struct device *device = choice->group->devices[0];
    return csr_cache_get(
        device, csr, origin, &choice->group->plans[0],
        arena_cap_bytes(&device->gpu, choice->options->memory, devices_share().ranks_per_gpu),
        &outcome->stats.traffic);
}

bool sparse_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome) {
    struct device_group group;
    if (!group_gather(&group, call, options, &outcome->failure))
        return true;
    const struct sparsity *sparsity = &options->sparsity;
    struct rect rect = call_operand_rect(call, sparsity->operand);
    uint64_t reuse = options->reuse.operand == sparsity->operand ? options->reuse.id : 0;
    if (max64(rect.rows.count, rect.cols.count) > PLAN_MAX_EDGE || resident_find(reuse))
        return false;
    struct choice choice = {call, options, &group, reuse, predict_dense(call, options, &group)};
    if (!is_worthwhile(&choice, sparsity, MAX_SHARE_OF_DENSE_TIME) || !can_load(sparsity))
        return false;

    group.cached = (struct cached_input){.form = CACHED_CSR, .operand = sparsity->operand};
    group.machine.count = 1;
    group.division = division_choose(call, &group.machine, 0, false);
    if (!group_prepare(&group, call, options, &outcome->failure))
        return false;
    struct gpu_sparse *sparse = compress_to_gpu(&choice, outcome);
    if (sparse)
        tiles_execute(call, &group, sparse, outcome);
    else if (group.devices[0]->gpu.error.happened)
        outcome->failure = device_recover(group.devices[0]);
    group_free_plans(&group);
    if (outcome->progress != C_UNTOUCHED || outcome->failure == REASON_EXITING)
        return true;
    free(outcome->unfinished);
    *outcome = (struct outcome){.failure = outcome->failure};
    return false;
}
