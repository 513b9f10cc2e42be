#include "core/os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOTED_COUNT = 256 };

static struct descriptor at_start[NOTED_COUNT];

struct descriptor descriptor_of(int number) {
    struct stat status;
    if (number < 0 || fstat(number, &status) != 0)
        return (struct descriptor){0};
    return (struct descriptor){status.st_dev, status.st_ino, number, true};
}

static bool is_same(struct descriptor a, struct descriptor b) {
    return a.is_open && b.is_open && a.device == b.device && a.inode == b.inode;
}

bool descriptor_is_ours(struct descriptor descriptor) {
    return descriptor.is_open && is_same(descriptor_of(descriptor.number), descriptor);
}

void descriptor_close(struct descriptor *descriptor) {
    if (descriptor_is_ours(*descriptor))
        close(descriptor->number);
    *descriptor = (struct descriptor){0};
}

static bool survives_exec(int descriptor) {
    return fcntl(descriptor, F_GETFD) == 0;
}

/* One poll finds the descriptors that are open. One that closes on exec was not inherited. */
static void note_descriptors(void) {
    static struct pollfd list[NOTED_COUNT];
    int error = errno;
    for (int i = 0; i < NOTED_COUNT; i++)
        list[i].fd = i;
    poll(list, NOTED_COUNT, 0);
    for (int i = STDOUT_FILENO; i < NOTED_COUNT; i++)
        if (!(list[i].revents & POLLNVAL) && survives_exec(i))
            at_start[i] = descriptor_of(i);
    errno = error;
}

/* Another library's constructor may call before ours has run. */
__attribute__((constructor)) static void note_descriptors_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_descriptors);
}

/* A program that captures a stream keeps a copy of it, and one that has closed it does not. */
static bool is_captured(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !(S_ISFIFO(status.st_mode) || isatty(descriptor)))
        return false;
    for (int copy = STDERR_FILENO + 1; copy < NOTED_COUNT; copy++)
        if (!at_start[copy].is_open && is_same(descriptor_of(copy), at_start[descriptor]))
            return true;
    return false;
}

bool descriptor_is_inherited(int descriptor) {
    note_descriptors_once();
    return descriptor >= 0 && descriptor < NOTED_COUNT &&
           (descriptor_is_ours(at_start[descriptor]) || is_captured(descriptor));
}

static int write_all(int descriptor, const char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes + done, count - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

/*
 * A broken pipe raises SIGPIPE, and a file at its size limit SIGXFSZ, so those are blocked and then
 * discarded. Blocking SIGTTOU lets a background job write to its terminal without being stopped.
 */
int descriptor_write(int descriptor, const char *bytes, size_t count) {
    sigset_t signals, original, pending;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigaddset(&signals, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &signals, &original);
    sigpending(&pending);
    int error = write_all(descriptor, bytes, count);
    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigtimedwait(&signals, NULL, &(struct timespec){0, 0});
    }
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return error;
}
