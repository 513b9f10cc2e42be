/* Usage: process_life threads|fork */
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

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "threads") == 0)
        use_threads();
    else
        use_fork();
    return 0;
}
