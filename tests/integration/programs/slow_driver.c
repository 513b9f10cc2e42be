/* A driver that takes a while to load, and whose exit handler cannot cope until it has. */
#include <stdlib.h>
#include <unistd.h>

static int is_loaded;

static void tear_down(void) {
    if (!is_loaded)
        _exit(1);
}

__attribute__((constructor)) static void load(void) {
    atexit(tear_down);
    usleep(300000);
    is_loaded = 1;
}
