#include "shim/host/spare_threads.h"

#include "core/os/caller_state.h"
#include "core/os/cpus.h"
#include "core/os/stack.h"
#include "core/util/clock.h"
#include "policy/config/layers.h"
#include "shim/staging/copy_threads.h"
#include "shim/staging/team.h"

enum { MIN_PAUSE_NS = 1000000, MAX_PAUSE_NS = 1000000000, PAUSE_GROWTH = 4, PAUSE_DECAY = 8 };

/* Only the settings for all routines apply. */
static const struct call no_routine = {.op = OPERATION_COUNT, .type = TYPE_COUNT};

/* A race on these can only make a pause a little shorter or longer. */
static _Atomic int64_t pause_ns, resume_ns;

static void run_aside(void (*work)(void *), void *argument) {
    struct caller_state state;
    caller_state_save(&state);
    on_temporary_stack(work, argument);
    caller_state_restore(&state);
}

static void read_settings(void *result) {
    bool is_enabled = setting_of(KEY_MODE, &no_routine)->number != MODE_CPU;
    *(struct host_settings *)result = (struct host_settings){
        is_enabled, is_enabled && setting_of(KEY_HUGE_PAGES, &no_routine)->number != KEEP_OFF,
        setting_of(KEY_REPRODUCIBLE, &no_routine)->is_set};
}

struct host_settings host_settings(void) {
    static _Thread_local struct host_settings settings;
    static _Thread_local bool has_read;
    if (!has_read)
        run_aside(read_settings, &settings);
    has_read = true;
    return settings;
}

/* Our own threads count as running while they spin. */
static void limit_and_start(void *argument) {
    struct team_size *size = argument;
    int setting = (int)setting_of(KEY_THREADS, &no_routine)->number;
    size->most = min64(size->most, cpus_idle() + copy_threads_awake());
    if (size->most >= size->least)
        size->most = min64(size->most, copy_threads_start(setting, size->most));
}

int spare_threads(struct team_size size) {
    size.most = policy_clock_ns() < resume_ns ? 0 : min64(size.most, MAX_TEAM_THREADS);
    if (size.most >= size.least)
        run_aside(limit_and_start, &size);
    return size.most >= size.least ? (int)size.most : 0;
}

void spare_threads_note_outcome(bool has_gained) {
    if (has_gained) {
        pause_ns -= pause_ns / PAUSE_DECAY;
        return;
    }
    pause_ns = clamp64(PAUSE_GROWTH * pause_ns, MIN_PAUSE_NS, MAX_PAUSE_NS);
    resume_ns = policy_clock_ns() + pause_ns;
}
