#include "core/os/thread.h"

sigset_t block_signals(void) {
    sigset_t blocked, original;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    return original;
}

bool thread_start(pthread_t *thread, void *(*main)(void *), void *argument) {
    pthread_t detached;
    sigset_t mask = block_signals();
    bool started = pthread_create(thread ? thread : &detached, NULL, main, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (started && !thread)
        pthread_detach(detached);
    return started;
}
