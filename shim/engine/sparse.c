#include "shim/engine/sparse.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/warn.h"
#include "shim/engine/sparse_cache.h"
#include "shim/engine/start_up.h"
#include "shim/engine/tiles.h"
#include "shim/memory/compress.h"
#include "shim/plan/forecast.h"
#include "shim/plan/sparse.h"

enum { SHORT_CHAIN = 256, CHANCE = 4096 };

#define FITTED_RATING 57e12
#define SAMPLE_ERROR 2 /* by which the true density may exceed the sample's before we give up */
#define SUNK_COST 1.25 /* once the operand is compressed, turning back wastes about this much */

struct choice {
    const struct call *call;
    const struct engine_options *options;
    const struct team *team;
    double dense_seconds;
};

const char *sparse_load(void) {
    static bool tried;
    static const char *missing;
    if (!tried) {
        sigset_t mask = start_up_begin();
        missing = cuda_load_cusparse();
        start_up_end(&mask);
    }
    tried = true;
    return missing;
}

static double predict_dense(const struct call *call, const struct engine_options *options,
                            struct team *team) {
    struct machine machine = team_machine(team);
    double seconds = team_draft(team, call, options)
                         ? forecast_seconds(team->plans, call->type, &machine)
                         : team->division.seconds;
    team_free_plans(team);
    return seconds;
}

static double predict(const struct choice *choice, const struct sparsity *sparsity) {
    return sparse_seconds(choice->call, sparsity, &choice->team->machine,
                          choice->team->devices[0]->rating.single / FITTED_RATING,
                          choice->options->tile);
}

/* A density that the user set decides, unless a long chain would make the solve crawl. */
static bool is_worthwhile(const struct choice *choice, const struct sparsity *sparsity,
                          double allowance) {
    return (sparsity->limit > 0 && sparsity->chain <= SHORT_CHAIN) ||
           predict(choice, sparsity) < allowance * choice->dense_seconds;
}

static bool can_load(const struct sparsity *sparsity) {
    static bool warned;
    const char *missing = sparse_load();
    if (missing && sparsity->limit > 0 && !warned) {
        warn_user("sparse_max_density is set, but %s; the dense route does the work", missing);
        warned = true;
    }
    return !missing;
}

static struct gpu_sparse *compress_to_gpu(const struct choice *choice, struct work *work) {
    struct sparsity exact = choice->options->sparsity;
    double area = (double)rect_area(call_operand_rect(choice->call, exact.operand));
    double most = exact.limit > 0
                      ? exact.limit * area + 0.5 / MILLION
                      : SAMPLE_ERROR * exact.density * area + CHANCE + (double)choice->call->k;
    struct csr csr;
    if (!compress(choice->call, exact.operand, (int64_t)most, &csr))
        return NULL;
    exact.density = (double)csr.nonzeros / area;
    exact.chain = csr.uplo ? compress_longest_chain(&csr) : 0;
    if (!is_worthwhile(choice, &exact, SUNK_COST)) {
        free(csr.block);
        return NULL;
    }
    *work = (struct work){.engine = ENGINE_CUSPARSE,
                          .nonzeros = csr.nonzeros,
                          .predicted_ns = ns_of(predict(choice, &exact))};
    struct device *device = choice->team->devices[0];
    return sparse_cache_get(device, csr, &choice->team->plans[0],
                            arena_cap_bytes(&device->gpu, choice->options->memory, 1),
                            &work->traffic);
}

bool sparse_run(const struct call *call, const struct engine_options *options, struct team *team,
                struct outcome *outcome) {
    const struct sparsity *sparsity = &options->sparsity;
    struct rect rect = call_operand_rect(call, sparsity->operand);
    if (max64(rect.rows.count, rect.cols.count) > PLAN_LONGEST_EDGE)
        return false;
    struct choice choice = {call, options, team, predict_dense(call, options, team)};
    if (!is_worthwhile(&choice, sparsity, 1) || !can_load(sparsity))
        return false;

    team->sparsity = sparsity;
    team->machine.count = 1;
    team->division = division_choose(call, &team->machine, 0, false);
    if (!team_prepare(team, call, options, &outcome->failure))
        return false;
    struct gpu_sparse *sparse = compress_to_gpu(&choice, &outcome->work);
    if (sparse)
        tiles_execute(call, team, sparse, outcome);
    else if (team->devices[0]->gpu.error.happened)
        outcome->failure = device_recover(team->devices[0]);
    team_free_plans(team);
    if (outcome->progress != C_UNTOUCHED || outcome->failure == REASON_EXITING)
        return true;
    free(outcome->unfinished);
    *outcome = (struct outcome){.failure = outcome->failure};
    return false;
}
