/* `blasx tune` finds the size at which the GPUs beat the CPU, for each level-3 routine. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/util/clock.h"
#include "policy/config/layers.h"
#include "shim/cli/commands.h"
#include "shim/cli/trial.h"
#include "shim/cli/tuned_file.h"

enum { FIRST_ORDER = 128, LAST_ORDER = 6144, ORDER_STEP = 32, REPEATS = 3 };

#define ALL_SECONDS 45.0
#define MAX_ROUTINE_SECONDS 4.0
#define GROWTH 3.5 /* of the time, from one size to the next */
#define MARGIN 1.1

struct times {
    double cpu, gpu;
};

/* Returns the best times of a few runs, or fewer at the deadline. `gpu` is negative on failure. */
static struct times time_both(struct scope scope, int64_t order, int64_t deadline_ns,
                              enum reason *failure) {
    struct call call = trial_new(scope.op, scope.type, order);
    struct times best = {.gpu = trial_on_gpus(&call, failure)};
    for (int i = 1; i < REPEATS && best.gpu > 0 && policy_clock_ns() < deadline_ns; i++)
        best.gpu = smaller(best.gpu, trial_on_gpus(&call, failure));
    best.cpu = trial_on_cpu(&call);
    for (int i = 1; i < REPEATS && policy_clock_ns() < deadline_ns; i++)
        best.cpu = smaller(best.cpu, trial_on_cpu(&call));
    trial_free(&call);
    return best;
}

/* Returns the first size at which the GPU wins and does not lose again at the next size. */
static int64_t find_threshold(struct scope scope, double seconds) {
    int64_t deadline = policy_clock_ns() + ns_of(seconds), threshold = NO_THRESHOLD,
            order = FIRST_ORDER;
    for (;;) {
        enum reason failure;
        int64_t started = policy_clock_ns();
        struct times times = time_both(scope, order, deadline, &failure);
        if (times.gpu < 0) {
            printf("left as it is: %s\n", reason_meaning(failure));
            return NOT_TUNED;
        }
        bool wins = times.gpu * MARGIN < times.cpu,
             is_confirmed = wins && threshold != NO_THRESHOLD;
        threshold = is_confirmed ? threshold : wins ? order : NO_THRESHOLD;
        int64_t next_ns =
            min64(policy_clock_ns() - started, ns_of((times.cpu + times.gpu) * REPEATS));
        if (is_confirmed || order >= LAST_ORDER ||
            policy_clock_ns() + ns_of(GROWTH * seconds_of(next_ns)) > deadline)
            break;
        order = round_up(order * 4 / 3, ORDER_STEP);
    }
    if (threshold == NO_THRESHOLD)
        printf("auto: the CPU is as fast up to %" PRId64 ", the largest size tried\n", order);
    else
        printf("min_size = %" PRId64 "\n", threshold);
    return threshold;
}

/* Size alone does not say who wins at level 2, where the matrix must be resident, or in LAPACK. */
static bool has_threshold(struct scope scope) {
    enum family family = call_family(&(struct call){.op = scope.op});
    return family != FAMILY_VECTOR && family != FAMILY_LAPACK;
}

static bool is_wanted(struct scope routine, char **names) {
    bool wanted = !*names;
    for (struct scope named; *names; names++)
        wanted |= scope_named(*names, &named) &&
                  scope_covers(named, &(struct call){.op = routine.op, .type = routine.type});
    return wanted && routine.type != TYPE_COUNT && has_threshold(routine);
}

int command_tune(char **arguments) {
    struct scope scope;
    for (char **name = arguments; *name; name++)
        if (!scope_named(*name, &scope) || !has_threshold(scope))
            return usage_error("%s is not a level-3 routine, such as dgemm or trsm", *name);
    char path[PATH_MAX];
    struct trial_gpus gpus;
    struct call gemm = trial_call(OP_GEMM, TYPE_D, FIRST_ORDER, FIRST_ORDER, FIRST_ORDER);
    const char *problem = settings_user_path(path) ? trial_gather(&gemm, &gpus)
                                                   : "neither HOME nor XDG_CONFIG_HOME is set";
    const char *library = trial_library(&gemm).path;
    if (problem || !library) {
        fprintf(stderr, "blasx: cannot tune: %s\n",
                problem ? problem : "there is no CPU library; install OpenBLAS or set cpu_blas");
        return EXIT_FAILURE;
    }

    printf("Timing the GPUs against %s\n", library);
    int total = 0, done = 0;
    for (scope = SCOPE_ALL; scope_next(&scope);)
        total += is_wanted(scope, arguments);
    struct thresholds thresholds = {0};
    for (scope = SCOPE_ALL; scope_next(&scope);) {
        if (!is_wanted(scope, arguments))
            continue;
        double seconds = (ALL_SECONDS - seconds_of(process_age_ns())) / (total - done);
        printf("[%2d/%d] %c%-7s ", ++done, total, element_letter(scope.type),
               operation_name(scope.op));
        fflush(stdout);
        thresholds.of[scope.op][scope.type] =
            find_threshold(scope, larger(smaller(seconds, MAX_ROUTINE_SECONDS), 0));
    }
    if (!tuned_file_save(path, &thresholds))
        return EXIT_FAILURE;
    printf("Saved in %s.\n", path);
    puts("A call at or over its min_size is offloaded whatever its shape, and waits for CUDA "
         "to\nstart. For short programs or thin matrices, set BLASX_MIN_SIZE=auto.");
    return EXIT_SUCCESS;
}
