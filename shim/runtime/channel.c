#include "shim/runtime/channel.h"

#include "shim/runtime/gpu_lock.h"

static struct channel *hold(void) {
    static struct channel channel;
    assert(!channel.is_held);
    channel.is_held = true;
    channel.timeline = NULL;
    channel.start_up_ns = 0;
    return &channel;
}

struct channel *channel_acquire(enum reason *refusal) {
    return gpu_lock_acquire(refusal) ? hold() : NULL;
}

struct channel *channel_try_acquire(void) {
    return gpu_lock_try_acquire() ? hold() : NULL;
}

void channel_release(struct channel *channel) {
    channel_assert_held(channel);
    channel->is_held = false;
    gpu_lock_release();
}
