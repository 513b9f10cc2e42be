/*
 * Usage: workers SCENARIO CALLS [with_child]. Forks workers whose calls would each start CUDA in
 * the background. With slow_driver.c, a start lasts until the worker lets it go on. Prints whether
 * each has started.
 */
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "tests/integration/programs/manual_clock.h"
#include "tests/integration/programs/product.h"
#include "tests/integration/programs/scenarios.h"

enum { STARTING_WORKERS = 3, ENDING_WORKER = 1 };

static pid_t starting[STARTING_WORKERS];
static long calls;
static bool leaves_a_child;

/* The first thread that blasx creates is the one that starts CUDA. */
static void multiply_and_print_whether_starting(long count) {
    for (long i = 0; i < count; i++)
        multiply(140);
    int threads = 0;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[512]; status && fgets(line, sizeof line, status);)
        sscanf(line, "Threads: %d", &threads);
    CHECK(status && fclose(status) == 0);
    puts(threads > 1 ? "starting" : "waiting");
    fflush(stdout);
}

/* The fork gives up waiting for the start. The child lives as long as the first process. */
static void fork_a_lingering_child(void) {
    pid_t first = getppid();
    int ready[2];
    CHECK(pipe(ready) == 0);
    if (fork() == 0) {
        CHECK(close(STDOUT_FILENO) == 0 && close(STDERR_FILENO) == 0 &&
              write(ready[1], "", 1) == 1);
        while (kill(first, 0) == 0)
            usleep(1000);
        _exit(0);
    }
    CHECK(read(ready[0], &(char){0}, 1) == 1);
}

static void fork_workers_that_stay_starting(void) {
    for (int i = 0, status; i < STARTING_WORKERS; i++) {
        starting[i] = fork();
        if (starting[i] == 0) {
            multiply_and_print_whether_starting(calls);
            if (i == ENDING_WORKER && leaves_a_child)
                fork_a_lingering_child();
            raise(SIGSTOP);
        }
        CHECK(waitpid(starting[i], &status, WUNTRACED) == starting[i] && WIFSTOPPED(status));
    }
}

static void end_worker(int index) {
    if (starting[index])
        CHECK(kill(starting[index], SIGKILL) == 0 && waitpid(starting[index], NULL, 0) > 0);
    starting[index] = 0;
}

static void one_ends(void) {
    end_worker(ENDING_WORKER);
}

static void none_ends(void) {
    manual_clock_advance(11000000000);
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {SCENARIO(one_ends), SCENARIO(none_ends), {0}};
    CHECK(argc >= 3);
    leaves_a_child = argc > 3;
    calls = atol(argv[2]);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    fork_workers_that_stay_starting();
    multiply_and_print_whether_starting(2 * calls);
    int status = run_scenario(scenarios, argv[1]);
    multiply_and_print_whether_starting(1);
    for (int i = 0; i < STARTING_WORKERS; i++)
        end_worker(i);
    _exit(status);
}
