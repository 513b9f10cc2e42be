/*
 * A driver whose exit handler fails in a process where loading has not finished. It sends SIGUSR1
 * once it has begun to load, and goes on after SIGUSR2. Every thread must have both blocked.
 */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static int is_loaded;

static void tear_down(void) {
    if (!is_loaded)
        _exit(1);
}

__attribute__((constructor)) static void load(void) {
    sigset_t go_on;
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR2);
    atexit(tear_down);
    kill(getpid(), SIGUSR1);
    sigwait(&go_on, &(int){0});
    usleep(50000); /* so that a fork that does not wait for us comes first */
    is_loaded = 1;
}
