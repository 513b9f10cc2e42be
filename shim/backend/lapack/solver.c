#include "shim/backend/lapack/solver.h"

#include "core/call/flop_count.h"
#include "core/util/clock.h"
#include "core/util/warn.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/resident.h"
#include "shim/cache/evict.h"
#include "shim/model/predict.h"
#include "shim/runtime/calibration.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

#define MAX_OVERRUN 20 /* times the prediction, before a silent cuSOLVER counts as stuck */

/* We have no way to defend cuSOLVER's own use of cuBLAS. */
const char *solver_load(void) {
    static struct optional_library library = {.load = cuda_load_cusolver};
    return gpu_default_math_is_altered() ? "NVIDIA_TF32_OVERRIDE or a CUBLAS_EMULATE variable "
                                           "would alter cuSOLVER's arithmetic"
                                         : init_load_library(&library);
}

static bool is_usable(const struct engine_options *options) {
    static atomic_bool warned;
    const char *problem = solver_load();
    if (problem && options->gpu_demanded)
        warn_once(&warned, "mode = gpu, but %s; LAPACK stays on the CPU", problem);
    return !problem;
}

static bool open_solver(struct gpu *gpu) {
    if (gpu->solver_is_open)
        return true;
    sigset_t mask = init_begin();
    bool is_open = gpu_solver_open(gpu);
    init_end(&mask);
    return is_open;
}

/* The first that will open, unless the factors are on one already. */
static bool open_one(struct device_group *group, const struct call *call,
                     const struct engine_options *options, enum reason *failure) {
    for (group->division.count = 1;;) {
        /* Opened even if cuSOLVER is of no use, since BLAS calls now take CUDA to be ready. */
        bool is_open = group_open(group, call, options);
        if (is_open && !is_usable(options)) {
            *failure = REASON_UNSUPPORTED;
            return false;
        }
        if (is_open && open_solver(&group->devices[0]->gpu))
            return true;
        group->machine.count = group_recover(group, failure);
        if (group->resident || group->machine.count == 0)
            return false;
    }
}

static void follow_recipe(struct solve *solve) {
#define RECIPE_OF(name, id, recipe, ...) [id] = recipe_##recipe,
    static __typeof__(&recipe_getrf) const recipes[] = {LAPACK_ROUTINES(RECIPE_OF)};
    recipes[solve->call->op](solve);
}

static void run_on_device(const struct call *call, const struct engine_options *options,
                          struct device_group *group, struct outcome *outcome) {
    struct device *device = group->devices[0];
    struct solve solve = solve_new(call, &device->gpu, &outcome->stats.traffic);
    if (group->resident)
        solve.resident = gpu_view(call->type, group->resident->parts[0].start, call->n, call->n,
                                  group->resident->parts[0].ld);
    follow_recipe(&solve);
    if (solve_is_sound(&solve) &&
        solve_require(&solve,
                      reserve_whole_arena(device, group->resident, solve_bytes(&solve),
                                          group_allowance(group, 0, options)),
                      REASON_NO_MEMORY) &&
        solve_begin(&solve, device->arena.base)) {
        follow_recipe(&solve);
        solve_end(&solve);
    }
    gpu_lock_note_first_use(ENGINE_CUSOLVER, call);
    if (solve_is_sound(&solve)) {
        outcome->progress = FINISHED_BY_GPU;
        call_stats_add_gpu(&outcome->stats, device->gpu.index, MILLION);
    } else {
        outcome->failure = device->gpu.error.happened ? device_recover(device) : solve.failure;
    }
}

/* False, with the outcome's failure set, if the call is not to run. */
static bool choose_group(struct device_group *group, const struct call *call,
                         const struct engine_options *options, struct outcome *outcome) {

    if (!group_gather(group, call, options, &outcome->failure))
        return false;
    if (!options->reuse.id && options->seconds_to_beat > 0 &&
        predict_seconds(call, &group->machine, ALL_STAGED) > options->seconds_to_beat) {
        outcome->failure = REASON_CPU_FASTER;
        return false;
    }
    if (!open_one(group, call, options, &outcome->failure))
        return false;
    if (options->reuse.id && !resident_obtain(call, options, group, outcome) &&
        !group_gather(group, call, options, &outcome->failure))
        return false;
    if (options->only_if_resident && !group->resident) {
        outcome->failure = REASON_NOT_RESIDENT;
        return false;
    }
    return !options->reuse.id || open_one(group, call, options, &outcome->failure);
}

void solver_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome) {
    struct device_group group;
    if (!choose_group(&group, call, options, outcome))
        return;
    struct call_stats *stats = &outcome->stats;
    double seconds = group.resident
                         ? calibration_rated_seconds(call, with_resident(OPERAND_A), true)
                         : predict_seconds(call, &group.machine, ALL_STAGED);
    gpu_lock_extend_timeout(ns_of(smaller(MAX_OVERRUN * seconds, 1e6)));
    run_on_device(call, options, &group, outcome);
    gpu_lock_extend_timeout(0);
    stats->engine = ENGINE_CUSOLVER;
    stats->predicted_ns = ns_of(seconds);
    stats->floor_ns = ns_of(larger(call_flops(call) / group.machine.cards[0].flops,
                                   (double)max64(stats->traffic.up, stats->traffic.down) /
                                       group.machine.cards[0].link));
}
