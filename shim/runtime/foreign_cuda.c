#include "shim/runtime/foreign_cuda.h"

#include <link.h>
#include <pthread.h>

#include "core/os/dso.h"
#include "shim/cuda/client_file.h"
#include "shim/cuda/loader.h"

static bool exist;

/* A child forked while we walk the loader's list would find that list locked for ever. */
static pthread_mutex_t walking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void before_fork(void) {
    pthread_mutex_lock(&walking);
}

static void in_parent(void) {
    pthread_mutex_unlock(&walking);
}

static void in_child(void) {
    walking = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

struct history {
    unsigned long long loads, unloads;
};

static int read_history(struct dl_phdr_info *object, size_t size, void *history) {
    (void)size;
    *(struct history *)history = (struct history){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

static bool client_is_loaded(void) {
    static struct history known;
    static size_t known_count;
    if (!known.loads)
        pthread_atfork(before_fork, in_parent, in_child);
    struct history now = known;
    struct objects objects = {0};
    if (pthread_mutex_trylock(&walking) != 0) /* the fork may be waiting for the gate */
        return false;
    dl_iterate_phdr(read_history, &now);
    if (now.loads != known.loads)
        objects = objects_snapshot();
    pthread_mutex_unlock(&walking);
    if (now.loads == known.loads)
        return false;

    bool found = objects.count == 0;
    for (size_t i = now.unloads == known.unloads ? known_count : 0; i < objects.count && !found;
         i++)
        found =
            file_is_cuda_client(*objects.list[i].path ? objects.list[i].path : "/proc/self/exe");
    known = now;
    known_count = objects.count;
    objects_free(&objects);
    return found;
}

bool clients_exist(void) {
    exist = exist || client_is_loaded() || cuda_driver_is_shared();
    return exist;
}

void clients_note(void) {
    exist = true;
}
