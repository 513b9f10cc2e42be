#include "policy/route.h"

#include "core/call/check.h"
#include "core/call/flop_count.h"
#include "core/call/workspace.h"
#include "policy/cpu_time.h"

#define GPU_MARGIN 1.3 /* timings are noisy, and a close call has little to gain */
#define START_UP_SECONDS 0.6
#define CUSOLVER_START_UP_SECONDS 0.3
#define MIN_WAIT_SECONDS 0.15 /* for a start that should be about to end */

/*
 * A start in the background takes a core from the CPU library and slows the exit, which together
 * cost at least this much. So a GPU must first be able to save as much.
 */
#define SAVING_TO_START_SECONDS 0.2

/* A call waits only this share of its time on the CPU, since it may yet have to run there. */
#define MAX_WAIT_SHARE 0.4

/* No GPU finishes a solver much sooner than this. */
#define MIN_SOLVER_SECONDS 0.001

/* A GPU gains little on a quicker call than this if most of the data has to cross the link. */
#define MIN_GPU_SECONDS 0.0004

enum { MIN_SOLVER_ORDER = 32, SOLVER_ORDER_STEP = 16 };

/* Some solvers do so much serial work that even a small one takes the CPU milliseconds. */
static int64_t min_auto_volume(const struct call *call) {
    struct call square = {.op = call->op, .type = call->type, .wants_vectors = true};
    for (int64_t n = MIN_SOLVER_ORDER; call_is_lapack(call) && n * n * n < ROUTE_MIN_AUTO_VOLUME;
         n += SOLVER_ORDER_STEP) {
        square.m = square.n = square.k = n;
        if (cpu_rated_seconds(&square, cpu_rating_of_process()) >= MIN_SOLVER_SECONDS)
            return n * n * n;
    }
    return ROUTE_MIN_AUTO_VOLUME;
}

int64_t route_min_volume(const struct settings *settings, const struct call *call) {
    int64_t mode = settings_value(settings, KEY_MODE, call)->number;
    if (mode != MODE_AUTO)
        return mode == MODE_GPU ? 0 : INT64_MAX;
    const struct value *min_size = settings_value(settings, KEY_MIN_SIZE, call);
    int64_t size = min_size->number;
    return min_size->is_set ? volume_of(size, size, call_family(call) == FAMILY_VECTOR ? 1 : size)
                            : min_auto_volume(call);
}

static struct decision on_cpu(enum reason reason) {
    return (struct decision){.reason = reason};
}

struct decision route_decide(const struct settings *settings, const struct call *call,
                             bool rounds_to_nearest) {
    int64_t mode = settings_value(settings, KEY_MODE, call)->number;
    if (call_invalid_argument(call))
        return on_cpu(REASON_INVALID);
    if (call_is_lapack(call) && workspace_is_queried(call))
        return on_cpu(REASON_QUERY);
    if (mode == MODE_CPU)
        return on_cpu(REASON_MODE_CPU);
    if (!call_has_arithmetic(call))
        return on_cpu(REASON_TRIVIAL);
    if (call_volume(call) < route_min_volume(settings, call))
        return on_cpu(REASON_SMALL);
    if (!rounds_to_nearest)
        return on_cpu(REASON_ROUNDING);
    return (struct decision){.offload = true,
                             .reason = mode == MODE_GPU ? REASON_MODE_GPU : REASON_LARGE,
                             .is_by_cost = mode == MODE_AUTO &&
                                           !settings_value(settings, KEY_MIN_SIZE, call)->is_set};
}

static bool one_matrix_is_most_of_the_data(const struct call *call) {
    double m = (double)call->m, n = (double)call->n, k = (double)call->k;
    return 2 * larger(m * n, larger(m * k, k * n)) > m * n + m * k + k * n;
}

bool route_is_too_quick(const struct call *call, double cpu_seconds) {
    return cpu_seconds < MIN_GPU_SECONDS && !one_matrix_is_most_of_the_data(call);
}

/* A start that is overdue is expected to be as late again. */
static double expected_wait(struct start_up start_up) {
    double left = (start_up.has_cublas ? 0 : START_UP_SECONDS) +
                  (start_up.needs_cusolver ? CUSOLVER_START_UP_SECONDS : 0) -
                  start_up.spent_seconds;
    return larger(larger(left, -left), MIN_WAIT_SECONDS);
}

struct decision route_by_cost(struct costs costs, struct start_up start_up) {
    double saving = costs.of[PATH_CPU] - GPU_MARGIN * costs.of[PATH_GPU];
    if (saving <= 0)
        return (struct decision){.reason = REASON_CPU_FASTER, .is_by_cost = true};
    if (start_up.readiness == CUDA_READY || saving > expected_wait(start_up))
        return (struct decision){.offload = true, .reason = REASON_LARGE, .is_by_cost = true};
    /* A start cannot help this call, so a process with only one such call would only lose. */
    bool is_due = start_up.forgone_seconds > 0 &&
                  start_up.forgone_seconds + saving >= SAVING_TO_START_SECONDS;
    return (struct decision){.reason = REASON_START_UP,
                             .is_by_cost = true,
                             .starts_cuda = start_up.readiness == CUDA_COLD && is_due};
}

double route_max_wait_seconds(struct costs costs) {
    return smaller(MAX_WAIT_SHARE * costs.of[PATH_CPU], costs.of[PATH_CPU] - costs.of[PATH_GPU]);
}
