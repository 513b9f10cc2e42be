/*
 * Programs for judging the policy, on one set of buffers that is filled once.
 * Usage: routes plain CASE...     just makes the calls, for the process to be timed
 *        routes compare CASE...   under the preload: each through blasx and straight to OpenBLAS
 *        routes alone CASE...     the same, through blasx only
 */
#include <cblas.h>
#include <dlfcn.h>

#include "core/util/clock.h"
#include "shim/cpu/abi.h"
#include "tests/bench/cases.h"

enum {
    WARM_UP_CALLS = 4,
    BATCHES = 4,
    MAX_ROUNDS = 60,
    ROUNDS_ALONE = 3,
    BATCH_NS = 100000,
    LONG_CALL_NS = 50000000,
    SHAPE_NS = 300000000
};

/*
 * There is a buffer for each precision and operand. Its values are small beside a unit diagonal, so
 * that repeated calls neither overflow nor underflow.
 */
static void *buffers[2][OPERAND_COUNT];

static void fill_buffers(char **cases) {
    size_t counts[2] = {0, 0};
    for (; *cases; cases++) {
        struct call call = case_of(*cases).call;
        size_t *count = &counts[element_is_single(call.type)];
        for (enum operand i = 0; i < OPERAND_COUNT; i++)
            *count = (size_t)max64((int64_t)*count, rect_area(call_operand_rect(&call, i)) *
                                                        (element_is_complex(call.type) ? 2 : 1));
    }
    for (int single = 0; single < 2; single++) {
        for (enum operand i = 0; i < OPERAND_COUNT && counts[single]; i++) {
            void *data = buffers[single][i] =
                malloc(counts[single] * (single ? sizeof(float) : sizeof(double)));
            require(data != NULL, "out of memory");
#pragma omp parallel for if (counts[single] > MILLION)
            for (size_t j = 0; j < counts[single]; j++) {
                double value = 1e-12 * (double)((int32_t)(j * 2654435761U) >> 16 | 1);
                if (single)
                    ((float *)data)[j] = (float)value;
                else
                    ((double *)data)[j] = value;
            }
        }
    }
}

static void *routine_in(void *library, struct bench_case *bench) {
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        bench->call.matrices[i] = (struct matrix){buffers[element_is_single(bench->call.type)][i],
                                                  call_operand_rect(&bench->call, i).rows.count};
    bench->call.diag = 'U';
    char name[16];
    snprintf(name, sizeof name, "%s_", bench->routine);
    void *routine = dlsym(library, name);
    require(routine != NULL, "no such routine");
    return routine;
}

static double ns_per_call(void *routine, const struct call *call, int64_t calls) {
    int64_t started = clock_ns();
    for (int64_t i = 0; i < calls; i++)
        fortran_call(routine, call);
    return (double)(clock_ns() - started) / (double)calls;
}

static double best_batch(void *routine, const struct call *call, int64_t calls) {
    double best = ns_per_call(routine, call, calls);
    for (int i = 1; i < BATCHES && best < LONG_CALL_NS; i++)
        best = smaller(best, ns_per_call(routine, call, calls));
    return best;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_seconds(double *ns, int count) {
    qsort(ns, (size_t)count, sizeof *ns, by_value);
    return (ns[(count - 1) / 2] + ns[count / 2]) / 2 / NS_PER_SECOND;
}

/*
 * Times blasx and OpenBLAS in turns, so that both meet the same noise. OpenBLAS is timed twice, to
 * show how large that noise is. One round is enough if OpenBLAS takes over a millisecond and twice
 * as long as blasx.
 */
static void compare(struct bench_case *bench, void *openblas, bool alone) {
    const struct call *call = &bench->call;
    void *ours = routine_in(RTLD_DEFAULT, bench), *theirs = routine_in(openblas, bench);
    require(ours != theirs, "this needs the preload");
    ns_per_call(ours, call, WARM_UP_CALLS - 1);
    int64_t calls = 1 + (int64_t)(BATCH_NS / ns_per_call(ours, call, 1)), started = clock_ns();
    double through[MAX_ROUNDS], direct[MAX_ROUNDS], again[MAX_ROUNDS];
    int rounds = 0;
    for (bool is_settled = false; !is_settled;) {
        int i = rounds++;
        through[i] = best_batch(ours, call, calls);
        direct[i] = alone ? 0 : best_batch(theirs, call, calls);
        again[i] = alone || direct[i] > LONG_CALL_NS ? direct[i] : best_batch(theirs, call, calls);
        is_settled = rounds == (alone ? ROUNDS_ALONE : MAX_ROUNDS) ||
                     clock_ns() - started > SHAPE_NS || direct[0] > larger(2 * through[0], MILLION);
    }
    printf("{\"direct\":%.12f,\"again\":%.12f,\"through\":%.12f}\n", median_seconds(direct, rounds),
           median_seconds(again, rounds), median_seconds(through, rounds));
}

int main(int argc, char **argv) {
    require(argc > 2 && openblas_get_num_threads() > 0,
            "expected plain, compare or alone, and cases");
    void *openblas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    fill_buffers(argv + 2);
    for (int i = 2; i < argc; i++) {
        struct bench_case bench = case_of(argv[i]);
        if (strcmp(argv[1], "plain") != 0)
            compare(&bench, openblas, strcmp(argv[1], "alone") == 0);
        else
            ns_per_call(routine_in(RTLD_DEFAULT, &bench), &bench.call, bench.calls);
    }
    return 0;
}
