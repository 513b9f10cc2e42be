#include "shim/cache/pin_cache.h"

#include <stdatomic.h>

#include "core/os/meminfo.h"
#include "core/os/ranks.h"
#include "core/stats/cache_stats.h"
#include "shim/cuda/host.h"
#include "shim/runtime/foreign_cuda.h"
#include "shim/vm/monitor.h"

enum {
    PIN_COUNT = 128,
    MEMORY_SHARE = 4,
    /* Registering costs what so many calls save. A large one overlaps its staging better. */
    USES_TO_EARN = 4,
    USES_TO_EARN_IF_LARGE = 8,
    MOST_SETBACKS = 8,
};

#define LARGE_BYTES (64 * MIB)
#define SPARSE_PROBE_BYTES (256 * KIB)

/* An address that recurs need not be the same memory, so it is watched before it is pinned. */
struct pin {
    struct watched watched;
    struct gpu *owner; /* once registered */
    int64_t uses, used;
    int setbacks;
    bool is_watched;
};

static struct pin pins[PIN_COUNT];
static _Atomic int64_t pinned_bytes;
static int64_t ticks;
static bool has_leaked; /* a registration that could not be undone would pass for the program's */

int64_t pins_bytes(void) {
    return pinned_bytes;
}

static int64_t uses_to_earn(const struct pin *pin) {
    return (int64_t)(pin->watched.pages.count > LARGE_BYTES ? USES_TO_EARN_IF_LARGE : USES_TO_EARN)
           << pin->setbacks;
}

static void release(struct pin *pin) {
    if (pin->owner) {
        has_leaked |= !host_unpin(pin->owner, pin->watched.pages);
        pinned_bytes -= pin->watched.pages.count;
    }
    pin->owner = NULL;
    pin->is_watched = false;
    pin->uses = 0;
}

/* One that did not last as long again as it took to earn must wait twice as long next time. */
static void set_back(struct pin *pin) {
    bool has_repaid = pin->owner && pin->uses >= 2 * uses_to_earn(pin);
    pin->setbacks = has_repaid ? 0 : (int)min64(pin->setbacks + 1, MOST_SETBACKS);
    release(pin);
}

static void invalidate(struct pin *pin) {
    if (pin->owner)
        reuse_count(PIN_INVALIDATION);
    set_back(pin);
}

void pins_drop(struct span pages) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->owner && spans_meet(pin->watched.pages, pages))
            release(pin);
}

void pins_drop_all(void) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        release(pin);
}

static void drop_lost(bool has_caught_up) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->is_watched && (!has_caught_up || watch_has_lost(&pin->watched)))
            invalidate(pin);
}

void pins_tidy(void) {
    if (pinned_bytes > 0 && (clients_exist() || watch_open(false)))
        pins_drop_all();
    if (pinned_bytes > 0)
        drop_lost(true);
}

static struct pin *registered_at(struct span bytes) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->owner && span_covers(pin->watched.pages, bytes))
            return pin;
    return NULL;
}

/* Of the registered ones, or else of the others. NULL if there is none. */
static struct pin *least_recent(bool registered) {
    struct pin *oldest = NULL;
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if ((pin->owner != NULL) == registered && (!oldest || pin->used < oldest->used))
            oldest = pin;
    return oldest;
}

static struct pin *candidate_for(struct span pages) {
    for (struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        if (pin->watched.pages.start == pages.start && pin->watched.pages.count == pages.count)
            return pin;
    struct pin *oldest = least_recent(false);
    oldest = oldest ? oldest : least_recent(true);
    release(oldest);
    *oldest = (struct pin){.watched.pages = pages};
    return oldest;
}

/* CUDA refuses a registration that overlaps another, and a copy that spans two. */
static struct watched with_overlapping(struct watched own) {
    struct watched all = own;
    for (const struct pin *pin = pins; pin < pins + PIN_COUNT; pin++) {
        if (!pin->owner || !spans_meet(pin->watched.pages, own.pages))
            continue;
        all.pages = span_around(all.pages, pin->watched.pages);
        all.position = pin->watched.position < all.position ? pin->watched.position : all.position;
    }
    return all;
}

static void register_pin(struct gpu *gpu, struct pin *pin) {
    static int64_t limit;
    limit = limit ? limit : process_memory_limit() / MEMORY_SHARE / ranks_of_process().on_node;
    struct watched merged = with_overlapping(pin->watched);
    struct span pages = merged.pages;
    if (pages.count <= limit)
        pins_drop(pages);
    while (pages.count <= limit && pinned_bytes + pages.count > limit)
        set_back(least_recent(true));
    if (pages.count > limit || !host_pin(gpu, pages)) {
        set_back(pin);
        return;
    }
    pin->watched = merged;
    pin->owner = gpu;
    pinned_bytes += pages.count;
}

static void count_use(struct gpu *gpu, struct span bytes) {
    struct pin *pin = candidate_for(pages_around(bytes));
    pin->used = ++ticks;
    if (++pin->uses >= uses_to_earn(pin) && pin->is_watched) {
        register_pin(gpu, pin);
    } else if (pin->uses >= uses_to_earn(pin) - 1) {
        struct watched watched;
        enum obstacle obstacle = watch_begin(pin->watched.pages, &watched);
        reuse_note(obstacle);
        if (obstacle)
            set_back(pin);
        else
            *pin = (struct pin){watched, NULL, pin->uses, pin->used, pin->setbacks, true};
    }
}

/* A page between two columns is not the call's, and may be on its way out with no more events. */
static bool holds_every_page(const struct call *call, enum operand operand) {
    struct rect rect = call_operand_rect(call, operand);
    return rect.cols.count == 1 ||
           (call->matrices[operand].ld - rect.rows.count) * (int64_t)element_size(call->type) <
               getpagesize();
}

static bool is_pinned_by_program(struct gpu *gpu, struct span bytes) {
    struct span range;
    if (has_leaked || registered_at(span_slice(bytes, 0, 1)) ||
        host_kind_at(gpu, bytes.start, &range) != HOST_PINNED)
        return false;
    clients_note();
    return span_covers(range, bytes);
}

/* Counts a use of the pin that holds the bytes, if the kernel confirms it. */
static bool confirm(struct span bytes) {
    struct pin *pin = registered_at(bytes);
    if (!pin)
        return false;
    pin->uses++;
    pin->used = ++ticks;
    if (!watch_still_covers(pages_around(bytes)))
        invalidate(pin);
    return pin->owner;
}

static bool any_is_watched(void) {
    bool any = false;
    for (const struct pin *pin = pins; pin < pins + PIN_COUNT; pin++)
        any |= pin->is_watched;
    return any;
}

/* Returns whether the program has pinned it. */
static bool prepare_operand(struct gpu *gpu, const struct call *call, enum operand operand,
                            bool may_add) {
    struct span bytes = call_operand_addresses(call, operand);
    bool is_ours = confirm(bytes), is_programs = !is_ours && is_pinned_by_program(gpu, bytes);
    reuse_count(is_ours || is_programs ? PIN_HIT : PIN_MISS);
    if (is_ours || is_programs || !may_add || has_leaked || !holds_every_page(call, operand))
        return is_programs;
    if (clients_exist())
        reuse_note(OBSTACLE_CLIENT);
    else
        count_use(gpu, bytes);
    return false;
}

void pins_prepare(struct gpu *gpu, const struct call *call, const bool may_add[OPERAND_COUNT],
                  bool is_pinned[OPERAND_COUNT]) {
    bool is_programs[OPERAND_COUNT], has_caught_up = false;
    for (enum operand i = 0; i < OPERAND_COUNT; i++) {
        is_pinned[i] = is_pinned[i] && call_operand_bytes(call, i) >= LEAST_KEPT_BYTES;
        if (is_pinned[i] && !has_caught_up && any_is_watched())
            drop_lost(watch_catch_up());
        has_caught_up |= is_pinned[i];
        is_programs[i] =
            is_pinned[i] &&
            prepare_operand(gpu, call, i,
                            may_add[i] && !(i == OPERAND_B && call_repeats_input(call)));
    }
    /* Only now, since adding one may have merged or evicted another. */
    for (enum operand i = 0; i < OPERAND_COUNT; i++)
        is_pinned[i] =
            is_programs[i] || (is_pinned[i] && registered_at(call_operand_addresses(call, i)));
}

/* Asking costs as much as pinning, so every page is asked about only if there is another client. */
bool pins_belong_to_program(struct gpu *gpu, struct span bytes) {
    int64_t step = clients_exist() ? getpagesize() : SPARSE_PROBE_BYTES;
    for (int64_t at = 0; at < bytes.count + step; at += step) {
        struct span byte = {bytes.start + min64(at, bytes.count - 1), 1}, range;
        if (host_kind_at(gpu, byte.start, &range) != HOST_ORDINARY && !registered_at(byte))
            return true;
    }
    return false;
}
