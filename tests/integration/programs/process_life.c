/* Usage: process_life SCENARIO [MICROSECONDS] */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "tests/integration/programs/product.h"

enum { THREADS = 8, SHORT_LIVED_THREADS = 1000, FORKS = 8, SLOW_CALLS = 36 };

static pthread_t worker;
static pthread_barrier_t all_started;
static atomic_bool stop;
static useconds_t delay;

static void start_worker(void *(*work)(void *)) {
    CHECK(pthread_create(&worker, NULL, work, NULL) == 0);
}

static void join_worker(void) {
    stop = 1;
    pthread_join(worker, NULL);
}

/* The last is large enough for the staging threads to share each copy. */
static void *multiply_some(void *unused) {
    multiply(5);
    pthread_barrier_wait(&all_started);
    multiply(40);
    multiply(200);
    return unused;
}

static void *multiply_once(void *unused) {
    multiply(40);
    return unused;
}

static void *multiply_until_stopped(void *unused) {
    do
        multiply(150);
    while (!stop);
    return unused;
}

static void threads(void) {
    pthread_t all[THREADS];
    CHECK(pthread_barrier_init(&all_started, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&all[i], NULL, multiply_some, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static long resident_pages(void) {
    long size, resident;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fscanf(statm, "%ld %ld", &size, &resident) == 2 && fclose(statm) == 0);
    return resident;
}

/* Prints how many bytes the process grew by, after the first tenth of them. */
static void short_lived_threads(void) {
    long before = 0;
    for (int i = 0; i < SHORT_LIVED_THREADS; i++) {
        if (i == SHORT_LIVED_THREADS / 10)
            before = resident_pages();
        start_worker(multiply_once);
        join_worker();
    }
    printf("%ld\n", (resident_pages() - before) * getpagesize());
}

static void multiply_in_child(void) {
    pid_t child = fork();
    if (child == 0) {
        multiply(41);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_between_calls(void) {
    multiply(200);
    multiply_in_child();
    multiply(200);
}

static void wait_for_in_maps(const char *name) {
    for (int found = 0; !found;) {
        FILE *maps = fopen("/proc/self/maps", "r");
        CHECK(maps != NULL);
        for (char line[512]; fgets(line, sizeof line, maps);)
            found |= strstr(line, name) != NULL;
        fclose(maps);
    }
}

/* The first forks fall in CUDA's start-up, the later ones in calls. */
static void fork_during_calls(void) {
    multiply(5);
    start_worker(multiply_until_stopped);
    wait_for_in_maps("libcuda.so");
    for (int i = 0; i < FORKS; i++) {
        multiply_in_child();
        usleep(1000U << i);
    }
    join_worker();
}

/* With a slow BLAS, CUDA starts in the background after about thirty of these. */
static void fork_between_slow_calls(void) {
    for (int i = 0; i < SLOW_CALLS; i++) {
        multiply(140);
        pid_t child = fork();
        if (child == 0)
            exit(0);
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void join_worker_and_multiply(void) {
    join_worker();
    multiply(5);
}

static void exit_during_one_call(void) {
    start_worker(multiply_until_stopped);
    wait_for_in_maps("libcuda.so");
    usleep(delay);
    printf("%.6f\n", seconds_of(clock_ns()));
}

static void exit_during_calls(void) {
    atexit(join_worker_and_multiply);
    exit_during_one_call();
}

static void *multiply_and_exit(void *unused) {
    multiply_once(unused);
    exit(0);
}

static void exit_from_a_thread(void) {
    start_worker(multiply_and_exit);
    join_worker();
}

#define SCENARIO(name) \
    { #name, name }

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(threads),
                     SCENARIO(short_lived_threads),
                     SCENARIO(fork_between_calls),
                     SCENARIO(fork_during_calls),
                     SCENARIO(exit_during_calls),
                     SCENARIO(exit_during_one_call),
                     SCENARIO(fork_between_slow_calls),
                     SCENARIO(exit_from_a_thread)};
    delay = argc > 2 ? (useconds_t)strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
