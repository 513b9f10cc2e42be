/* Usage: process_life threads|fork|exit */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/integration/programs/product.h"

enum { THREADS = 4, CALLS_EACH = 3 };

/* Large enough for the staging threads to share each copy. */
static void *multiply_some(void *unused) {
    for (int i = 0; i < CALLS_EACH; i++)
        multiply(200 + 30 * i);
    return unused;
}

static void use_threads(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, multiply_some, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void use_fork(void) {
    multiply(200);
    pid_t child = fork();
    if (child == 0) {
        multiply(200);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    multiply(200);
}

static void *multiply_once(void *unused) {
    multiply(300);
    return unused;
}

static int kernels_launched(void) {
    int count = 0;
    FILE *log = fopen("cuda.log", "r");
    for (char line[64]; log && fgets(line, sizeof line, log);)
        count += strstr(line, "gemm") != NULL;
    if (log)
        fclose(log);
    return count;
}

static pthread_t busy_thread;

static void join_busy_thread(void) {
    pthread_join(busy_thread, NULL);
}

/* Returns in the middle of another thread's first call, by the fake CUDA's log. */
static void exit_during_a_call(void) {
    atexit(join_busy_thread);
    CHECK(pthread_create(&busy_thread, NULL, multiply_once, NULL) == 0);
    while (kernels_launched() < 2)
        usleep(100);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "threads") == 0)
        use_threads();
    else if (strcmp(argv[1], "fork") == 0)
        use_fork();
    else
        exit_during_a_call();
    return 0;
}
