#include "shim/runtime/foreign_cuda.h"

#include "core/os/dso.h"
#include "shim/cuda/client_file.h"
#include "shim/cuda/loader.h"

static bool is_detected;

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
    struct load_counts now = known;
    dso_try_walk(read_load_counts, &now); /* a fork handler may be waiting for this call */
    if (now.loads == known.loads)
        return false;
    struct dso_list objects = dso_snapshot();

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

bool foreign_cuda_exists(const struct channel *channel) {
    channel_assert_held(channel);
    is_detected = is_detected || client_is_loaded() || cuda_driver_is_shared();
    return is_detected;
}

void foreign_cuda_note(const struct channel *channel) {
    channel_assert_held(channel);
    is_detected = true;
}
