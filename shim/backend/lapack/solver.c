#include "shim/backend/lapack/solver.h"

#include "core/util/clock.h"
#include "core/util/warn.h"
#include "shim/backend/lapack/recipes.h"
#include "shim/backend/resident.h"
#include "shim/cache/evict.h"
#include "shim/model/lapack_time.h"
#include "shim/runtime/calibration.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/init.h"

#define MOST_OVERRUN 20 /* times the prediction, before a silent cuSOLVER counts as stuck */

/* We have no way to defend cuSOLVER's own use of cuBLAS. */
const char *solver_load(void) {
    static struct optional_library library = {.load = cuda_load_cusolver};
    return gpu_default_math_is_altered() ? "NVIDIA_TF32_OVERRIDE or a CUBLAS_EMULATE variable "
                                           "would alter cuSOLVER's arithmetic"
                                         : start_up_load(&library);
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
    sigset_t mask = start_up_begin();
    bool is_open = gpu_solver_open(gpu);
    start_up_end(&mask);
    return is_open;
}

/* The first that will open, unless the factors are on one already. */
static bool open_one(struct team *team, const struct call *twin,
                     const struct engine_options *options, enum reason *failure) {
    for (team->division.count = 1;;) {
        /* Opened even if cuSOLVER is of no use, since BLAS calls now take CUDA to be ready. */
        bool is_open = team_open(team, twin, options);
        if (is_open && !is_usable(options)) {
            *failure = REASON_UNSUPPORTED;
            return false;
        }
        if (is_open && open_solver(&team->devices[0]->gpu))
            return true;
        team->machine.count = team_recover(team, failure);
        if (team->resident || team->machine.count == 0)
            return false;
    }
}

static void follow_recipe(struct solve *solve) {
#define RECIPE_OF(name) recipe_##name,
    static __typeof__(&recipe_getrf) const recipes[] = {LAPACK_SIGNATURES(RECIPE_OF)};
    recipes[call_solver(solve->call)](solve);
}

static void run_on_device(const struct call *call, const struct engine_options *options,
                          struct team *team, struct outcome *outcome) {
    struct device *device = team->devices[0];
    struct solve solve = solve_new(call, &device->gpu, &outcome->work.traffic);
    if (team->resident)
        solve.resident = (struct block){call->type, team->resident->parts[0].start, call->n,
                                        call->n, team->resident->parts[0].ld};
    follow_recipe(&solve);
    if (solve_is_sound(&solve) &&
        solve_require(&solve,
                      room_for_whole_arena(device, team->resident, solve_bytes(&solve),
                                           team_allowance(team, 0, options)),
                      REASON_NO_MEMORY) &&
        solve_begin(&solve, device->arena.base)) {
        follow_recipe(&solve);
        solve_end(&solve);
    }
    gate_close_first_at_exit_after(ENGINE_CUSOLVER, call);
    if (solve_is_sound(&solve)) {
        outcome->progress = FINISHED_BY_GPU;
        work_add_gpu(&outcome->work, device->gpu.index, MILLION);
    } else {
        outcome->failure = device->gpu.error.happened ? device_recover(device) : solve.failure;
    }
}

/* False, with the outcome's failure set, if the call is not to run. */
static bool choose_team(struct team *team, const struct call *call,
                        const struct engine_options *options, struct outcome *outcome) {
    struct call twin = call_as_level_3(call);
    if (!team_gather(team, &twin, options, &outcome->failure))
        return false;
    if (!options->habit.id && options->seconds_to_beat > 0 &&
        solver_seconds(call, &team->machine) > options->seconds_to_beat) {
        outcome->failure = REASON_CPU_FASTER;
        return false;
    }
    if (!open_one(team, &twin, options, &outcome->failure))
        return false;
    if (options->habit.id && !resident_obtain(&twin, options, team, outcome) &&
        !team_gather(team, &twin, options, &outcome->failure))
        return false;
    if (options->only_if_resident && !team->resident) {
        outcome->failure = REASON_NOT_RESIDENT;
        return false;
    }
    return !options->habit.id || open_one(team, &twin, options, &outcome->failure);
}

void solver_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome) {
    struct team team;
    if (!choose_team(&team, call, options, outcome))
        return;
    struct work *work = &outcome->work;
    double seconds = team.resident ? speeds_resident_seconds(call, OPERAND_A)
                                   : solver_seconds(call, &team.machine);
    gate_expect_silence(ns_of(smaller(MOST_OVERRUN * seconds, 1e6)));
    run_on_device(call, options, &team, outcome);
    gate_expect_silence(0);
    work->engine = ENGINE_CUSOLVER;
    work->predicted_ns = ns_of(seconds);
    work->floor_ns = ns_of(
        larger(call_flops(call) / team.machine.cards[0].flops,
               (double)max64(work->traffic.up, work->traffic.down) / team.machine.cards[0].link));
}
