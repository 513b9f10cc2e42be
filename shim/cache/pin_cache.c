#include "shim/cache/pin_cache.h"

#include <stdatomic.h>

#include "core/os/meminfo.h"
#include "core/os/ranks.h"
#include "core/stats/cache_stats.h"
#include "core/util/clock.h"
#include "shim/cuda/host.h"
#include "shim/runtime/foreign_cuda.h"
#include "shim/vm/monitor.h"

enum {
    PIN_COUNT = 128,
    MEMORY_SHARE = 4,
    /* Registering costs what this many calls save. A large call hides more of its staging. */
    USES_TO_PIN = 4,
    USES_TO_PIN_IF_LARGE = 8,
    MAX_BACKOFF = 8,
    SLEEP_NS = 50000,
    MAX_WAIT_NS = 20000000, /* for the calls that are using a pin */
};

#define LARGE_BYTES (64 * MIB)
#define SPARSE_PROBE_BYTES (256 * KIB)

/* An address that recurs need not be the same memory, so it is monitored before it is pinned. */
struct pin {
    struct monitored monitored;
    cuda_context owner; /* NULL until it is registered */
    int64_t uses, last_used;
    int backoff;
    atomic_int users; /* the operands of calls in progress that it covers */
    bool is_monitored;
    bool is_dropped; /* but still registered, until the calls that are using it have ended */
};

static struct pin pins[PIN_COUNT];
static _Atomic int64_t pinned_bytes;
static int64_t ticks;

/* Set if a registration could not be undone. It would later be mistaken for the program's own. */
static bool has_leaked;

struct direct_tuner *pin_cache_tuner(const struct channel *channel) {
    static struct direct_tuner tuner;
    channel_assert_held(channel);
    return &tuner;
}

int64_t pin_cache_bytes(void) {
    return pinned_bytes;
}

static int64_t uses_to_pin(const struct pin *pin) {
    return (int64_t)(pin->monitored.pages.count > LARGE_BYTES ? USES_TO_PIN_IF_LARGE : USES_TO_PIN)
           << pin->backoff;
}

/* A concurrent call ends within milliseconds, unless something like a signal handler holds it up.
 */
static void await_users(const struct pin *pin) {
    for (int64_t deadline = clock_ns() + MAX_WAIT_NS; pin->users > 0 && clock_ns() < deadline;)
        nanosleep(&(struct timespec){0, SLEEP_NS}, NULL);
}

/* Returns false if the pin is still registered. pin_cache_reap then tries again. */
static bool release(struct pin *pin) {
    if (pin->owner && !pin->is_dropped)
        await_users(pin);
    pin->is_monitored = false;
    pin->uses = 0;
    pin->is_dropped = pin->users > 0;
    if (pin->owner && !pin->is_dropped) {
        has_leaked |= !host_unpin(pin->owner, pin->monitored.pages);
        pinned_bytes -= pin->monitored.pages.count;
        pin->owner = NULL;
    }
    return !pin->is_dropped;
}

static bool any_is_dropped(void) {
    bool any = false;
    for (const struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        any |= pin->is_dropped;
    return any;
}

/*
 * Releases the pin. Unless it was used as often after it was registered as before, its memory must
 * recur twice as often before it is pinned again.
 */
static void back_off(struct pin *pin) {
    bool has_repaid = pin->owner && pin->uses >= 2 * uses_to_pin(pin);
    pin->backoff = has_repaid ? 0 : (int)min64(pin->backoff + 1, MAX_BACKOFF);
    release(pin);
}

static void invalidate(struct pin *pin) {
    if (pin->owner)
        cache_stats_count(PIN_INVALIDATION);
    back_off(pin);
}

bool pin_cache_drop(const struct channel *channel, struct span pages) {
    channel_assert_held(channel);
    bool are_gone = true;
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->owner && spans_meet(pin->monitored.pages, pages))
            are_gone &= release(pin);
    return are_gone;
}

bool pin_cache_drop_all(const struct channel *channel) {
    channel_assert_held(channel);
    bool are_gone = true;
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        are_gone &= release(pin);
    return are_gone;
}

static void drop_unmapped(bool has_caught_up) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->is_monitored && (!has_caught_up || monitor_saw_unmap(&pin->monitored)))
            invalidate(pin);
}

void pin_cache_reap(const struct channel *channel) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT && pinned_bytes > 0; pin++)
        if (pin->is_dropped)
            release(pin);
    if (pinned_bytes > 0 && (foreign_cuda_exists(channel) || monitor_open(false)))
        pin_cache_drop_all(channel);
    if (pinned_bytes > 0)
        drop_unmapped(true);
}

static struct pin *registered_at(struct span bytes) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->owner && span_covers(pin->monitored.pages, bytes))
            return pin;
    return NULL;
}

static struct pin *usable_at(struct span bytes) {
    struct pin *pin = registered_at(bytes);
    return pin && !pin->is_dropped ? pin : NULL;
}

/* Returns the least recently used pin that is, or is not, registered. Returns NULL if none is. */
static struct pin *least_recent(bool registered) {
    struct pin *oldest = NULL;
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if ((pin->owner != NULL) == registered && (!oldest || pin->last_used < oldest->last_used))
            oldest = pin;
    return oldest;
}

static struct pin *candidate_for(struct span pages) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->monitored.pages.start == pages.start && pin->monitored.pages.count == pages.count)
            return pin;
    struct pin *oldest = least_recent(false);
    oldest = oldest ? oldest : least_recent(true);
    if (!release(oldest))
        return NULL;
    *oldest = (struct pin){.monitored.pages = pages};
    return oldest;
}

/* CUDA refuses a registration that overlaps another, and a copy that spans two. */
static struct monitored with_overlapping(struct monitored own) {
    struct monitored all = own;
    for (const struct pin *pin = pins; pin < pins + PIN_COUNT; pin++) {
        if (!pin->owner || !spans_meet(pin->monitored.pages, own.pages))
            continue;
        all.pages = span_around(all.pages, pin->monitored.pages);
        all.position =
            pin->monitored.position < all.position ? pin->monitored.position : all.position;
    }
    return all;
}

static void register_pin(const struct worker *worker, struct pin *pin) {
    static int64_t limit;
    limit = limit ? limit : process_memory_limit() / MEMORY_SHARE / ranks_of_process().on_node;
    struct monitored merged = with_overlapping(pin->monitored);
    struct span pages = merged.pages;
    if (pages.count <= limit)
        pin_cache_drop(worker->channel, pages);
    while (pages.count <= limit && pinned_bytes + pages.count > limit && !any_is_dropped())
        back_off(least_recent(true));
    if (pages.count > limit || any_is_dropped() || !host_pin(worker->device->context, pages)) {
        back_off(pin);
        return;
    }
    pin->monitored = merged;
    pin->owner = worker->device->context;
    pinned_bytes += pages.count;
}

/* Nothing new is pinned while a dropped pin is registered, since the two could overlap. */
static void count_use(const struct worker *worker, struct span bytes) {
    struct pin *pin = any_is_dropped() ? NULL : candidate_for(pages_around(bytes));
    if (!pin)
        return;
    pin->last_used = ++ticks;
    if (++pin->uses >= uses_to_pin(pin) && pin->is_monitored) {
        register_pin(worker, pin);
    } else if (pin->uses >= uses_to_pin(pin) - 1) {
        struct monitored monitored;
        enum obstacle obstacle = monitor_begin(pin->monitored.pages, &monitored);
        cache_stats_note(obstacle);
        if (obstacle)
            back_off(pin);
        else
            *pin = (struct pin){monitored, .uses = pin->uses, .last_used = pin->last_used,
                                .backoff = pin->backoff, .is_monitored = true};
    }
}

/*
 * A whole page between two columns does not belong to the call. It could be part-way through a
 * discard whose event has already been reported, so such a matrix is never pinned.
 */
static bool holds_every_page(struct view view) {
    return view.cols == 1 ||
           (view.ld - view.rows) * (int64_t)element_size(view.type) < getpagesize();
}

static bool is_pinned_by_program(const struct worker *worker, struct span bytes) {
    struct span range;
    if (has_leaked || registered_at(span_slice(bytes, 0, 1)) ||
        host_kind_at(worker->device->context, bytes.start, &range) != HOST_PINNED)
        return false;
    foreign_cuda_note(worker->channel);
    return span_covers(range, bytes);
}

/* Returns whether a pin of ours covers the bytes and is still valid, and counts the use. */
static bool confirm(struct span bytes) {
    struct pin *pin = usable_at(bytes);
    if (!pin)
        return false;
    pin->uses++;
    pin->last_used = ++ticks;
    if (!monitor_still_covers(pages_around(bytes)))
        invalidate(pin);
    return pin->owner && !pin->is_dropped;
}

static bool any_is_monitored(void) {
    bool any = false;
    for (const struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        any |= pin->is_monitored;
    return any;
}

/* Counts a use, which may register the operand. Returns whether the program itself pinned it. */
static bool prepare_operand(const struct worker *worker, struct view view, bool may_add) {
    struct span bytes = view_addresses(view);
    bool is_ours = confirm(bytes), is_programs = !is_ours && is_pinned_by_program(worker, bytes);
    cache_stats_count(is_ours || is_programs ? PIN_HIT : PIN_MISS);
    if (is_ours || is_programs || !may_add || has_leaked || !holds_every_page(view))
        return is_programs;
    if (foreign_cuda_exists(worker->channel))
        cache_stats_note(OBSTACLE_CLIENT);
    else
        count_use(worker, bytes);
    return false;
}

struct pinned_operands pin_cache_get(const struct worker *worker,
                                     const struct pin_request requests[OPERAND_COUNT]) {
    struct pinned_operands pinned = {0};
    bool is_wanted[OPERAND_COUNT], has_caught_up = false;
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        is_wanted[i] = requests[i].crosses_link && view_bytes(requests[i].view) >= MIN_CACHED_BYTES;
        if (is_wanted[i] && !has_caught_up && any_is_monitored())
            drop_unmapped(monitor_catch_up());
        has_caught_up |= is_wanted[i];
        pinned.is_pinned[i] =
            is_wanted[i] && prepare_operand(worker, requests[i].view, requests[i].may_register);
    }
    /* Our pins are looked up only now, since registering one may have merged or evicted another. */
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        if (is_wanted[i] && !pinned.is_pinned[i])
            pinned.pins[i] = usable_at(view_addresses(requests[i].view));
        if (pinned.pins[i]) {
            pinned.pins[i]->users++;
            pinned.is_pinned[i] = true;
        }
    }
    return pinned;
}

void pin_cache_put(const struct pinned_operands *pinned) {
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        if (pinned->pins[i])
            pinned->pins[i]->users--;
}

/*
 * Asking about every page costs as much as pinning, so we do that only if the program is known to
 * use CUDA. Otherwise a sample of the pages is enough.
 */
bool program_has_pinned_any(const struct worker *worker, struct span bytes) {
    int64_t step = foreign_cuda_exists(worker->channel) ? getpagesize() : SPARSE_PROBE_BYTES;
    for (int64_t at = 0; at < bytes.count + step; at += step) {
        struct span byte = {bytes.start + min64(at, bytes.count - 1), 1}, range;
        if (host_kind_at(worker->device->context, byte.start, &range) != HOST_ORDINARY &&
            !registered_at(byte))
            return true;
    }
    return false;
}
