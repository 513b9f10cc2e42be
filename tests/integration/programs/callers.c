/*
 * Usage: callers SCENARIO [ROUNDS [ORDER [LIBRARY]]]. The library is opened first, and then several
 * threads want the GPU at once.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "tests/integration/programs/manual_clock.h"
#include "tests/integration/programs/pausing_page.h"
#include "tests/integration/programs/product.h"
#include "tests/integration/programs/scenarios.h"

void sgemm_(const char *, const char *, const int *, const int *, const int *, const float *,
            const float *, const int *, const float *, const int *, const float *, float *,
            const int *);

enum { THREADS = 8 };

static pthread_t threads[THREADS];
static pthread_barrier_t together;
static long rounds = 1;
static int order = 60;

static void *multiply_in_rounds(void *unused) {
    pthread_barrier_wait(&together);
    for (long i = 0; i < rounds; i++)
        multiply(order + (int)(i % 7));
    return unused;
}

static void *(*work)(void *) = multiply_in_rounds;

static void start_threads(void) {
    CHECK(pthread_barrier_init(&together, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
}

static void at_once(void) {
    start_threads();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void exit_meanwhile(void) {
    multiply(order);
    start_threads();
    usleep(100000);
}

static void fork_meanwhile(void) {
    multiply(order);
    start_threads();
    for (int i = 0, status; i < 20; i++) {
        if (fork() == 0) {
            multiply(41);
            exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void then_idle(void) {
    at_once();
    manual_clock_idle(31000000000);
}

static void before_and_after_idling(void) {
    then_idle();
    at_once();
}

/* It needs much device memory, and little arithmetic. */
static void *make_outer_product(void *unused) {
    const int n = 2800, k = 1;
    const double one = 1, zero = 0;
    double *x = calloc((size_t)n * (size_t)(n + 1), sizeof *x);
    CHECK(x != NULL);
    x[n - 1] = 3;
    dgemm_("N", "T", &n, &n, &k, &one, x, &n, x, &n, &zero, x + n, &n);
    CHECK(x[n * (n + 1) - 1] == 9);
    free(x);
    return unused;
}

static void *make_outer_products(void *unused) {
    for (long i = 0; i < rounds; i++)
        make_outer_product(NULL);
    return unused;
}

static void large_in_rounds(void) {
    work = make_outer_products;
    at_once();
}

static void large_then_a_pause(void) {
    at_once();
    make_outer_product(NULL);
    work = make_outer_product;
    at_once();
    manual_clock_idle(200000000);
}

enum { TALL = 16384, WIDE = 16, AREA = TALL * WIDE, ROUNDS_PER_MAPPING = 12 };

/* Every thread's operands lie end to end here, so that neighbours share a page and a pin. */
static double *operands;
static atomic_long threads_begun;

static void multiply_own_operands(double *a, double value) {
    const int m = TALL, n = WIDE;
    const double one = 1, zero = 0;
    double *c = a + AREA, b[WIDE * WIDE] = {0};
    for (int i = 0; i < WIDE; i++)
        b[i * WIDE + i] = 2;
    for (int i = 0; i < AREA; i++)
        a[i] = value + i;
    dgemm_("N", "N", &m, &n, &n, &one, a, &m, b, &n, &zero, c, &m);
    for (int i = 0; i < AREA; i++)
        CHECK(c[i] == 2 * (value + i));
}

/* Discarding pages leaves their pin stale, while a neighbour's call may still be using it. */
static void *multiply_and_discard(void *unused) {
    long index = threads_begun++;
    double *a = operands + 1 + index * 2 * AREA;
    pthread_barrier_wait(&together);
    for (long i = 0; i < rounds; i++) {
        multiply_own_operands(a, (double)i);
        if (index % 4 == 0 && i % ROUNDS_PER_MAPPING == ROUNDS_PER_MAPPING - 1)
            CHECK(madvise(a - 1 + PAGE, AREA * sizeof *a, MADV_DONTNEED) == 0);
    }
    return unused;
}

static void map_operands(void) {
    operands = mmap(NULL, (THREADS * 2 * AREA + 1) * sizeof *operands, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(operands != MAP_FAILED);
}

static void on_recurring_buffers(void) {
    map_operands();
    work = multiply_and_discard;
    at_once();
}

static atomic_bool has_paused;

/* These threads do nothing between their calls, so that most are in one at any moment. */
static void *multiply_small_until_paused(void *unused) {
    enum { N = 120 };
    const int n = N;
    const double one = 1, zero = 0, a[N * N] = {0};
    double c[N * N];
    while (!has_paused)
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    return unused;
}

/* A and C get one pin. The last call stages B from the page, so it pauses while using the pin. */
static void *pin_and_pause(void *unused) {
    const int m = TALL, n = WIDE;
    const double one = 1, zero = 0;
    double *a = operands + 1;
    for (long i = 0; i < rounds; i++)
        multiply_own_operands(a, (double)i);
    dgemm_("N", "N", &m, &n, &n, &one, a, &m, (double *)page, &n, &zero, a + AREA, &m);
    return unused;
}

/* The other threads are there to make the pausing call a concurrent one. */
static void discard_under_a_paused_call(void) {
    map_operands();
    map_page();
    work = multiply_small_until_paused;
    start_threads();
    pthread_t paused = start_paused(pin_and_pause);
    has_paused = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(madvise(operands, PAGE, MADV_DONTNEED) == 0);
    for (long i = 0; i < rounds; i++)
        multiply_own_operands(operands + 1 + 2 * AREA, (double)i);
    sem_post(&may_go_on);
    pthread_join(paused, NULL);
    for (long i = 0; i < 2 * rounds; i++)
        multiply_own_operands(operands + 1, (double)i);
}

static void *multiply_page(void *unused) {
    const int two = 2;
    const float one = 1;
    float c[4] = {0};
    sgemm_("N", "N", &two, &two, &two, &one, page, &two, page, &two, &one, c, &two);
    return unused;
}

/* The sgemm faults as it stages its input, and so holds the GPU until `may_go_on`. */
static void hold_the_gpu(void) {
    threads[0] = start_paused(multiply_page);
}

/* The sgemm starts CUDA, and the dgemm shows how slow the CPU is. */
static void prepare_to_hold(void) {
    map_page();
    multiply_page(NULL);
    multiply(128);
}

static void once_the_cpu_is_timed(void) {
    prepare_to_hold();
    at_once();
}

static void beside_a_long_call(void) {
    prepare_to_hold();
    hold_the_gpu();
    multiply(128);
    sem_post(&may_go_on);
    pthread_join(threads[0], NULL);
    multiply(128);
}

static void *let_go_late(void *unused) {
    usleep(300000);
    manual_clock_advance(100000000000);
    sem_post(&may_go_on);
    return unused;
}

static void after_long_waits(void) {
    prepare_to_hold();
    for (int i = 0; i < 3; i++) {
        struct product product = product_new(600);
        hold_the_gpu();
        CHECK(pthread_create(&threads[1], NULL, let_go_late, NULL) == 0);
        product_run(&product, 600);
        product_check_and_free(&product);
        pthread_join(threads[0], NULL);
        pthread_join(threads[1], NULL);
    }
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {SCENARIO(at_once),
                                         SCENARIO(exit_meanwhile),
                                         SCENARIO(fork_meanwhile),
                                         SCENARIO(then_idle),
                                         SCENARIO(before_and_after_idling),
                                         SCENARIO(large_in_rounds),
                                         SCENARIO(discard_under_a_paused_call),
                                         SCENARIO(on_recurring_buffers),
                                         SCENARIO(large_then_a_pause),
                                         SCENARIO(once_the_cpu_is_timed),
                                         SCENARIO(beside_a_long_call),
                                         SCENARIO(after_long_waits),
                                         {0}};
    rounds = argc > 2 ? atol(argv[2]) : rounds;
    order = argc > 3 ? atoi(argv[3]) : order;
    CHECK(argc < 5 || dlopen(argv[4], RTLD_NOW));
    return run_scenario(scenarios, argv[1]);
}
