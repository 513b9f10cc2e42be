#include "shim/cache/reuse_tracker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "core/os/fork.h"
#include "core/os/meminfo.h"
#include "core/stats/cache_stats.h"
#include "shim/vm/write_guard.h"

enum { RECORD_COUNT = 256, SAMPLE_COUNT = 16 };

#define PAYBACK_FACTOR 2

/* This share of each missed saving is written off, so wasted copies cost about 2% of the time. */
#define UNREPAID_DECAY 0.02
#define GOLDEN_RATIO 0x9E3779B97F4A7C15

struct record {
    struct view view;
    uint64_t id, sample, last_used;
    enum reuse_stage stage;
    struct write_guard *guard; /* on the probe's page, or on all once it is protected */
    double copy_cost, saved, saved_when_protected, backoff;
};

/* It checks for errors, so a signal handler that interrupts the holder fails and does not hang. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct record records[RECORD_COUNT];
static uint64_t ticks;
static atomic_int protected_count;
static double
    unrepaid_cost; /* what copies have cost and not yet saved, which makes the next ones dearer */

static void reset_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    memset(records, 0, sizeof records);
    protected_count = 0;
    unrepaid_cost = 0;
    write_guards_forget();
    cache_stats_take();
}

static const struct fork_hooks fork_hooks = {.in_child = reset_in_child};

static bool lock_records(void) {
    fork_register(FORK_REUSE_TRACKER, &fork_hooks);
    return pthread_mutex_lock(&lock) == 0;
}

static void unlock_records(void) {
    pthread_mutex_unlock(&lock);
}

/* Hashes elements from both triangles, so that the result is the same for both factors of an LU. */
static uint64_t sample_of(struct view view) {

    uint64_t sample = 0;
    for (uint64_t i = 1; i <= SAMPLE_COUNT; i++) {
        int64_t row = (int64_t)(i * GOLDEN_RATIO >> 20) % view.rows,
                col = view.cols * (int64_t)(2 * i - 1) / SAMPLE_COUNT / 2;

        uint64_t bits[2] = {0, 0};
        memcpy(bits, view_at(view, row, col), element_size(view.type));
        sample = ((sample >> 29 ^ sample) + bits[0] + 3 * bits[1]) * GOLDEN_RATIO;
    }
    return sample;
}

/*
 * Sends the record back to REUSE_NEW. If guarding it did not pay, it must next stay unchanged for
 * twice as long as it just did.
 */
static void restart(struct record *record) {
    bool was_protected = record->stage == REUSE_PROTECTED;
    if (was_protected &&
        record->saved - record->saved_when_protected >= PAYBACK_FACTOR * record->copy_cost)
        record->backoff = 0;
    else if (record->guard || record->stage >= REUSE_PROBED)
        record->backoff = 2 * record->saved;
    if (record->guard)
        write_guard_free(record->guard);
    protected_count -= was_protected;
    record->guard = NULL;
    record->stage = REUSE_NEW;
    record->saved = 0;
    record->id = ++ticks;
}

static void invalidate(struct record *record) {
    if (record->stage == REUSE_PROTECTED)
        cache_stats_count(RESIDENT_INVALIDATION);
    restart(record);
}

static bool same_view(const struct view *a, const struct view *b) {
    return a->data == b->data && a->rows == b->rows && a->cols == b->cols && a->ld == b->ld &&
           a->type == b->type && a->triangle.uplo == b->triangle.uplo;
}

/*
 * Finds the view's record, or else makes one with no id yet. A new record replaces the least
 * recently used one, and a protected one only if there is no other.
 */
static struct record *record_for(const struct view *view) {
    struct record *oldest = records;
    for (struct record *record = records; record < records + RECORD_COUNT; record++) {
        if (same_view(&record->view, view))
            return record;
        bool is_protected = record->stage == REUSE_PROTECTED;
        if (is_protected == (oldest->stage == REUSE_PROTECTED)
                ? record->last_used < oldest->last_used
                : !is_protected)
            oldest = record;
        if (!record->last_used)
            break;
    }
    restart(oldest);
    *oldest = (struct record){.view = *view};
    return oldest;
}

static void note_repeat(struct record *record, double saving) {
    record->saved += saving;
    unrepaid_cost =
        larger(unrepaid_cost - saving * (record->stage == REUSE_PROTECTED ? 1 : UNREPAID_DECAY), 0);
    if (record->guard && record->stage != REUSE_PROTECTED)
        record->stage = REUSE_PROBED;
    else if (!record->guard)
        record->stage =
            record->saved >= PAYBACK_FACTOR * (record->copy_cost + unrepaid_cost) + record->backoff
                ? REUSE_PROFITABLE
                : REUSE_SAME_SAMPLE;
}

struct view reuse_view_of(const struct call *call, enum operand operand) {
    struct view view = call_operand_view(call, operand);
    if (!view.triangle.real_diagonal)
        view.triangle = (struct triangle){0};
    return view;
}

struct reuse reuse_note(const struct call *call, enum operand operand, double saving,
                        double copy_cost) {
    struct view view = reuse_view_of(call, operand);
    if (view_addresses(view).count < max64(MIN_CACHED_BYTES, 2 * getpagesize()) || !lock_records())
        return (struct reuse){0};
    struct record *record = record_for(&view);
    uint64_t sample = record->stage == REUSE_PROTECTED ? record->sample : sample_of(view);
    record->copy_cost = copy_cost;
    if (record->id && sample == record->sample &&
        (!record->guard || write_guard_holds(record->guard)))
        note_repeat(record, saving);
    else
        invalidate(record);
    record->sample = sample;
    record->last_used = ++ticks;
    struct reuse reuse = {record->id, record->stage, operand};
    unlock_records();
    return reuse;
}

static struct record *find(uint64_t id) {
    for (struct record *record = records; record < records + RECORD_COUNT && id; record++)
        if (record->id == id)
            return record;
    return NULL;
}

static struct span middle_page(struct span bytes) {
    return pages_around((struct span){bytes.start + bytes.count / 2, 1});
}

void reuse_probe(uint64_t id) {
    if (!lock_records())
        return;
    struct record *record = find(id);
    if (record && !record->guard) {
        record->guard = write_guard_new(middle_page(view_addresses(record->view)));
        record->backoff = record->guard ? record->backoff : 2 * record->saved;
    }
    unlock_records();
}

/* Pinning for DMA counts as a write, so only pins older than the guard need to be checked for. */
static void protect_all(struct record *record) {
    struct write_guard *probe = record->guard;
    record->guard = write_guard_new(view_addresses(record->view));
    write_guard_free(probe);
    if (record->guard && !process_has_foreign_dma()) {
        record->stage = REUSE_PROTECTED;
        record->saved_when_protected = record->saved;
        protected_count++;
        unrepaid_cost += record->copy_cost;
        return;
    }
    cache_stats_note(record->guard ? OBSTACLE_DMA : OBSTACLE_NONE);
    restart(record);
}

bool reuse_protect(uint64_t id) {
    if (!lock_records())
        return false;
    struct record *record = find(id);
    if (record && record->stage == REUSE_PROBED)
        protect_all(record);
    bool is_protected = record && record->stage == REUSE_PROTECTED;
    unlock_records();
    return is_protected;
}

bool reuse_is_protected(uint64_t id) {
    if (!lock_records())
        return false;
    const struct record *record = find(id);
    bool is_protected = record && record->stage == REUSE_PROTECTED;
    unlock_records();
    return is_protected;
}

bool reuse_any_protected(void) {
    return protected_count > 0;
}

void reuse_reset(uint64_t id) {
    if (!lock_records())
        return;
    struct record *record = find(id);
    if (record)
        restart(record);
    unlock_records();
}

void reuse_reset_all(void) {
    if (!lock_records())
        return;
    for (struct record *record = records; record < records + RECORD_COUNT; record++) {
        if (record->guard) {
            restart(record);
            record->backoff = 0;
        }
    }
    unlock_records();
}

/* The lock is taken for each in turn, so that a call waits for one scan at most. */
void reuse_rescan(void) {
    for (struct record *record = records; record < records + RECORD_COUNT && lock_records();
         record++) {
        if (record->stage == REUSE_PROTECTED && !write_guard_seems_to_hold(record->guard))
            invalidate(record);
        unlock_records();
    }
}
