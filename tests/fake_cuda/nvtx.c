/* NVTX, with a profiler that writes each range to standard output. */
#include <stdio.h>
#include <unistd.h>

int nvtxRangePushA(const char *name) {
    return dprintf(STDOUT_FILENO, "push %s\n", name);
}

int nvtxRangePop(void) {
    return dprintf(STDOUT_FILENO, "pop\n");
}
