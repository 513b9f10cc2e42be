/*
 * Usage: schedule SCENARIO. Makes calls whose times on the manual clock are known. With -DLIBRARY
 * this is the library that they call, in which each routine runs the program's `during_call`.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "tests/integration/programs/check.h"
#include "tests/integration/programs/manual_clock.h"
#include "tests/integration/programs/scenarios.h"

extern _Thread_local void (*during_call)(void);
void dgemm_(), dgetrf_(), dtgsyl_(), dscal_();

#ifdef LIBRARY

_Thread_local void (*during_call)(void);

#define ROUTINE(name)      \
    void name(void) {      \
        if (during_call)   \
            during_call(); \
    }

ROUTINE(dgemm_)
ROUTINE(dgetrf_)
ROUTINE(dtgsyl_)
ROUTINE(dscal_)

#else

enum { THREADS = 4, ORDER = 200 };

static pthread_barrier_t barrier;
static double a[ORDER * ORDER], c[ORDER * ORDER], one = 1;
static int order = ORDER, pivots[ORDER], info;

static void one_second(void) {
    manual_clock_advance(NS_PER_SECOND);
}

static void multiply(void (*work)(void)) {
    during_call = work;
    dgemm_("N", "N", &order, &order, &order, &one, a, &order, a, &order, &one, c, &order);
}

static void two_seconds_for_all(void) {
    if (pthread_barrier_wait(&barrier) != 0)
        manual_clock_advance(2 * NS_PER_SECOND);
    pthread_barrier_wait(&barrier);
}

static void *multiply_together(void *unused) {
    multiply(two_seconds_for_all);
    return unused;
}

static void one_second_and_a_product(void) {
    one_second();
    multiply(one_second);
}

/* Four dgemm take the same 2 s. Then a dgetrf takes 1 s and 1 s in a dgemm, and 1 s is idle. */
static void threads_and_nesting(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, multiply_together, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    dgetrf_(&order, &order, a, &order, pivots, &info); /* the first call probes the library */
    during_call = one_second_and_a_product;
    dgetrf_(&order, &order, a, &order, pivots, &info);
    one_second();
}

static void scale_twice_and_multiply(void) {
    during_call = one_second;
    dscal_();
    dscal_();
    multiply(one_second);
}

static void uncovered(void) {
    during_call = scale_twice_and_multiply;
    dtgsyl_();
}

static void workers(void) {
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            multiply(one_second);
            if (i == 0)
                _exit(0);
            raise(SIGKILL);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(threads_and_nesting), SCENARIO(uncovered), SCENARIO(workers), {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}

#endif
