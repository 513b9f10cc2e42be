#include "shim/engine/devices.h"

#include <signal.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/warn.h"
#include "shim/cuda/loader.h"
#include "shim/engine/gate.h"
#include "shim/memory/copiers.h"
#include "shim/memory/staging.h"

enum {
    MOST_FAILURES = 3,
    REST_PER_FAILED_OPEN = 50, /* so a card that stays full takes 2% of the program's time */
};

static struct device *devices;

/* Threads started meanwhile, ours or the driver's, must not take the program's signals. */
static sigset_t start_up_begin(void) {
    sigset_t blocked, original;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    gate_close_first_at_exit();
    return original;
}

static void start_up_end(const sigset_t *original) {
    gate_close_first_at_exit();
    gate_report_progress();
    pthread_sigmask(SIG_SETMASK, original, NULL);
}

int devices_count(const char **problem) {
    static int count;
    static const char *missing;
    if (!count && !missing) {
        sigset_t mask = start_up_begin();
        missing = cuda_load_driver(&count);
        if (!missing) {
            gate_close_first_at_exit();
            missing = cuda_load_cublas();
        }
        start_up_end(&mask);
    }
    *problem = missing;
    return missing ? 0 : count;
}

static struct device *device_for(struct gpu_list list, size_t position) {
    int index = list.count ? list.indices[position] : (int)position, occurrence = 0;
    for (size_t i = 0; i < position && list.count; i++)
        occurrence += list.indices[i] == index;

    for (struct device *device = devices; device; device = device->next)
        if (device->gpu.index == index && device->occurrence == occurrence)
            return device;
    struct device *device = malloc(sizeof *device);
    if (device) {
        *device = (struct device){.gpu.index = index, .occurrence = occurrence, .next = devices};
        devices = device;
    }
    return device;
}

static bool device_open(struct device *device, int threads) {
    int64_t started = clock_ns();
    sigset_t mask = start_up_begin();
    device->ready = gpu_open(&device->gpu) && staging_open(&device->gpu);
    if (device->ready)
        copiers_start(threads);
    else if (++device->failed_opens > 1)
        device->next_open_ns = started + REST_PER_FAILED_OPEN * (clock_ns() - started);
    start_up_end(&mask);
    return device->ready;
}

struct device *device_acquire(struct gpu_list list, size_t position, int threads,
                              enum reason *failure) {
    struct device *device = device_for(list, position);
    if (!device || device->dropped || clock_ns() < device->next_open_ns) {
        *failure = device && device->dropped ? REASON_GPU_FAILED : REASON_NO_MEMORY;
        return NULL;
    }
    gpu_reset(&device->gpu);
    if (device->ready || device_open(device, threads))
        return device;
    *failure = device_recover(device);
    return NULL;
}

enum reason device_recover(struct device *device) {
    struct gpu *gpu = &device->gpu;
    bool responds = gpu_drain(gpu);
    bool only_memory = responds && gpu->error.out_of_memory;
    device->dropped = !responds || (!only_memory && ++device->failures == MOST_FAILURES);
    if (device->dropped)
        arena_resize(&device->arena, gpu, 0);
    if (!device->warned || (device->dropped && device->failures < MOST_FAILURES))
        warn_user("GPU %d: %s; its work is done elsewhere%s", gpu->index, gpu->error.text,
                  device->dropped ? " from now on" : "");
    device->warned = true;
    return only_memory ? REASON_NO_MEMORY : REASON_GPU_FAILED;
}
