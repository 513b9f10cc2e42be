#include "shim/runtime/devices.h"

#include <stdlib.h>

#include "core/util/clock.h"
#include "core/util/warn.h"
#include "shim/runtime/gpu_lock.h"
#include "shim/runtime/helper.h"
#include "shim/runtime/init.h"
#include "shim/staging/copy_threads.h"

enum { PAUSE_PER_FAILED_OPEN = 50 }; /* so a card that stays full takes 2% of the program's time */

static struct device *known;
static struct gpu_share share = {.ranks_per_gpu = 1};

int devices_count(const char **problem) {
    static int count;
    static const char *missing;
    if (!count && !missing) {
        sigset_t mask = init_begin();
        missing = cuda_load_driver(&count);
        if (!missing) {
            gpu_lock_register_exit_handler();
            share = ranks_share_gpus(ranks_of_process(), count);
            missing = cuda_load_cublas();
        }
        init_end(&mask);
    }
    *problem = missing;
    return missing ? 0 : count;
}

struct gpu_share devices_share(void) {
    return share;
}

bool devices_lack_one(const struct gpu_settings *settings, int visible) {
    bool lacks = false;
    for (size_t i = 0; i < settings->gpu_count && visible; i++)
        lacks |= settings->gpus[i] >= visible;
    return lacks;
}

static struct device *device_for(const int *list, size_t position) {
    int index = list ? list[position] : (int)share.gpus.start + (int)position, occurrence = 0;
    for (size_t i = 0; i < position && list; i++)
        occurrence += list[i] == index;

    for (struct device *device = known; device; device = device->next)
        if (device->gpu.index == index && device->occurrence == occurrence)
            return device;
    struct device *device = malloc(sizeof *device);
    if (device) {
        *device = (struct device){.gpu.index = index,
                                  .occurrence = occurrence,
                                  .bit = known ? known->bit << 1 : 1,
                                  .next = known};
        known = device;
    }
    return device;
}

struct device *device_find(const struct gpu_settings *settings, size_t position,
                           enum reason *failure) {
    struct device *device = device_for(settings->gpus, position);
    if (!device || device->dropped || policy_clock_ns() < device->next_open_ns) {
        *failure = device && device->dropped ? REASON_GPU_FAILED : REASON_NO_MEMORY;
        return NULL;
    }
    gpu_reset(&device->gpu);
    device->ran_short = false;
    device->described = device->described || card_describe(&device->gpu, &device->rating);
    if (device->described)
        return device;
    *failure = device_recover(device);
    return NULL;
}

static void device_open(struct device *device) {
    int64_t started = policy_clock_ns();
    device->opened = gpu_open(&device->gpu);
    if (!device->opened && ++device->failed_opens > 1)
        device->next_open_ns = started + PAUSE_PER_FAILED_OPEN * (policy_clock_ns() - started);
}

static void device_open_on_helper(void *device) {
    struct context_guard guard;
    if (!context_guard_begin(&guard))
        return;
    device_open(device);
    context_guard_end(&guard);
}

/* They serve every GPU that the process has in mind. */
static void start_copy_threads(int threads) {
    static bool started;
    cpu_set_t nearby = {0};
    for (const struct device *device = known; device && !started; device = device->next)
        if (device->described)
            card_add_nearby_cpus(&device->gpu, &nearby);
    started = true;
    copy_threads_start(threads, &nearby, share.ranks_per_gpu);
}

void devices_open(struct device *const *devices, size_t count, int threads) {
    struct device *closed[MAX_GPUS];
    size_t closed_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!devices[i]->opened)
            closed[closed_count++] = devices[i];
    if (closed_count == 0)
        return;

    sigset_t mask = init_begin();
    struct helper helpers[MAX_GPUS];
    for (size_t i = 1; i < closed_count; i++)
        helpers[i] = helper_start(device_open_on_helper, closed[i]);
    for (size_t i = 0; i < closed_count; i++) {
        if (i > 0)
            helper_finish(&helpers[i], NULL);
        if (!closed[i]->opened && !closed[i]->gpu.error.happened)
            device_open(closed[i]);
        if (closed[i]->opened)
            start_copy_threads(threads);
    }
    init_end(&mask);
}

bool devices_are_close(struct device *device, const struct device *other) {
    if (device->bit && !(device->compared & other->bit) &&
        cards_are_close(&device->gpu, &other->gpu))
        device->close |= other->bit;
    device->compared |= other->bit;
    return device->close & other->bit;
}

static bool connect_one_way(struct device *device, const struct device *other) {
    if (!(device->connected & other->bit) && !gpu_connect(&device->gpu, &other->gpu))
        return false;
    device->connected |= other->bit;
    return true;
}

bool devices_connect(struct device *device, struct device *other) {
    if (connect_one_way(device, other) && connect_one_way(other, device))
        return true;
    device->close &= ~other->bit;
    other->close &= ~device->bit;
    other->compared |= device->bit;
    return false;
}

enum reason device_recover(struct device *device) {
    struct gpu *gpu = &device->gpu;
    bool responds = gpu_drain(gpu);
    bool only_memory = responds && gpu->error.out_of_memory;
    device->ran_short = only_memory;
    device->dropped = !responds || (!only_memory && ++device->failures == MAX_FAILURES);
    if (device->dropped)
        arena_resize(&device->arena, gpu, 0);
    /* Once for each kind of trouble, since it often strikes every GPU together. */
    static atomic_bool of_memory, of_fault, of_death;
    atomic_bool *warned = only_memory ? &of_memory : responds ? &of_fault : &of_death;
    warn_once(warned, "GPU %d: %s; its work is done elsewhere%s", gpu->index, gpu->error.text,
              device->dropped ? " from now on" : "");
    return only_memory ? REASON_NO_MEMORY : REASON_GPU_FAILED;
}

void devices_release_buffers(void) {
    for (struct device *device = known; device; device = device->next)
        arena_resize(&device->arena, &device->gpu, 0);
}
