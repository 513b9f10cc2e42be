#include "shim/backend/sparse.h"

#include <stdlib.h>

#include "core/util/clock.h"
#include "core/util/warn.h"
#include "shim/backend/resident.h"
#include "shim/backend/tiles.h"
#include "shim/cache/csr_cache.h"
#include "shim/model/resident_time.h"
#include "shim/model/simulate.h"
#include "shim/runtime/init.h"
#include "shim/staging/to_csr.h"

enum { SHORT_CHAIN = 256, CHANCE = 4096 };

#define SAMPLE_ERROR 2    /* by which the true density may exceed the sample's before we give up */
#define MOST_OF_DENSE 0.9 /* that route tends to beat its forecast */
#define SUNK_COST 1.25    /* once the operand is compressed, turning back wastes about this much */

struct choice {
    const struct call *call;
    const struct engine_options *options;
    const struct team *team;
    uint64_t habit; /* if the sparse operand has one */
    double dense_seconds;
};

const char *sparse_load(void) {
    static struct optional_library library = {.load = cuda_load_cusparse};
    return start_up_load(&library);
}

static double predict_dense(const struct call *call, const struct engine_options *options,
                            struct team *team) {
    if (options->habit.id)
        return kept_dense_seconds(call, options->habit.operand, &team->machine);
    struct machine machine = team_machine(team);
    double seconds = team_draft(team, call, options)
                         ? forecast_seconds(team->plans, call->type, &machine)
                         : team->division.seconds;
    team_free_plans(team);
    return seconds;
}

static double predict(const struct choice *choice, const struct sparsity *sparsity) {
    const struct machine *machine = &choice->team->machine;
    return kept_sparse_seconds(choice->call, sparsity, machine,
                               choice->team->devices[0]->rating.single / HOPPER_FLOPS,
                               choice->options->tile) +
           (choice->habit ? 0 : kept_compression_seconds(choice->call, sparsity, machine));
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
static bool recall_or_compress(const struct choice *choice, struct sparse_origin *origin,
                               struct csr *csr, struct outcome *outcome) {
    const struct call *call = choice->call;
    const struct sparsity *sample = &choice->options->sparsity;
    double area = (double)rect_area(call_operand_rect(call, sample->operand));
    double most = sample->limit > 0
                      ? sample->limit * area + 0.5 / MILLION
                      : SAMPLE_ERROR * sample->density * area + CHANCE + (double)call->k;
    if (sparse_cache_recall(*origin, (int64_t)most, csr)) {
        outcome->resident = RESIDENT_FOUND;
        return true;
    }
    if (origin->habit && resident_seal(&choice->team->devices[0]->gpu, call, choice->options))
        outcome->resident = RESIDENT_MADE;
    else
        origin->habit = 0;
    return compress(call, sample->operand, (int64_t)most, csr);
}

static struct gpu_sparse *compress_to_gpu(const struct choice *choice, struct outcome *outcome) {
    const struct call *call = choice->call;
    struct sparsity exact = choice->options->sparsity;
    struct sparse_origin origin = {choice->habit,
                                   {(char)call_trans(call, exact.operand), call->uplo, call->diag,
                                    (char)call_acts_on_right(call, exact.operand)}};
    struct csr csr;
    if (!recall_or_compress(choice, &origin, &csr, outcome))
        return NULL;
    exact.density =
        (double)csr.nonzeros / (double)rect_area(call_operand_rect(call, exact.operand));
    exact.chain = csr.uplo ? compress_longest_chain(&csr) : 0;
    if (!is_worthwhile(choice, &exact, SUNK_COST)) {
        free(csr.block);
        return NULL;
    }
    outcome->work = (struct work){.engine = ENGINE_CUSPARSE,
                                  .nonzeros = csr.nonzeros,
                                  .predicted_ns = ns_of(predict(choice, &exact))};
    struct device *device = choice->team->devices[0];
    return sparse_cache_get(
        device, csr, origin, &choice->team->plans[0],
        arena_cap_bytes(&device->gpu, choice->options->memory, devices_share().ranks_per_gpu),
        &outcome->work.traffic);
}

bool sparse_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome) {
    struct team team;
    if (!team_gather(&team, call, options, &outcome->failure))
        return true;
    const struct sparsity *sparsity = &options->sparsity;
    struct rect rect = call_operand_rect(call, sparsity->operand);
    uint64_t habit = options->habit.operand == sparsity->operand ? options->habit.id : 0;
    if (max64(rect.rows.count, rect.cols.count) > PLAN_LONGEST_EDGE || resident_find(habit))
        return false;
    struct choice choice = {call, options, &team, habit, predict_dense(call, options, &team)};
    if (!is_worthwhile(&choice, sparsity, MOST_OF_DENSE) || !can_load(sparsity))
        return false;

    team.kept = (struct kept){.form = KEPT_SPARSE, .operand = sparsity->operand};
    team.machine.count = 1;
    team.division = division_choose(call, &team.machine, 0, false);
    if (!team_prepare(&team, call, options, &outcome->failure))
        return false;
    struct gpu_sparse *sparse = compress_to_gpu(&choice, outcome);
    if (sparse)
        tiles_execute(call, &team, sparse, outcome);
    else if (team.devices[0]->gpu.error.happened)
        outcome->failure = device_recover(team.devices[0]);
    team_free_plans(&team);
    if (outcome->progress != C_UNTOUCHED || outcome->failure == REASON_EXITING)
        return true;
    free(outcome->unfinished);
    *outcome = (struct outcome){.failure = outcome->failure};
    return false;
}
