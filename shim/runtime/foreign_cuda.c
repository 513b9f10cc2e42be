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

struct load_counts {
    unsigned long long loads, unloads;
};

static int read_load_counts(struct dl_phdr_info *object, size_t size, void *counts) {
    (void)size;
    *(struct load_counts *)counts = (struct load_counts){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

static bool client_is_loaded(void) {
    static struct load_counts known;
    static size_t known_count;
    if (!known.loads)
        pthread_atfork(before_fork, in_parent, in_child);
    struct load_counts now = known;
    struct dso_list objects = {0};
    if (pthread_mutex_trylock(&walking) != 0) /* the fork may be waiting for the gate */
        return false;
    dl_iterate_phdr(read_load_counts, &now);
    if (now.loads != known.loads)
        objects = dso_snapshot();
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
    dso_list_free(&objects);
    return found;
}

bool foreign_cuda_exists(void) {
    exist = exist || client_is_loaded() || cuda_driver_is_shared();
    return exist;
}

void foreign_cuda_note(void) {
    exist = true;
}
