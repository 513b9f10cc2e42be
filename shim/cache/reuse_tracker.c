#include "shim/cache/reuse_tracker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "core/os/meminfo.h"
#include "core/stats/cache_stats.h"
#include "shim/vm/write_guard.h"

enum { RECORD_COUNT = 256, SAMPLE_COUNT = 16 };

#define PRICES_TO_EARN 2
#define DEBT_FORGIVEN 0.02 /* of each missed saving, so that wasted copies cost about so much */
#define GOLDEN_RATIO 0x9E3779B97F4A7C15

struct view {
    struct span bytes;
    int64_t rows, ld;
    enum element type;
    char hermitian_uplo; /* such a copy has a triangle and a real diagonal; any other has all */
};

struct record {
    struct view view;
    uint64_t id, sample, used;
    enum habit_stage stage;
    struct seal *seal; /* on one page, or once sealed on all */
    double price, earned, earned_when_sealed, surcharge;
};

/* Error-checking, so that a signal handler that interrupts the holder is refused, not stuck. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct record records[RECORD_COUNT];
static uint64_t ticks;
static atomic_int sealed_count;
static double debt; /* what copies have cost and not yet saved, which makes the next ones dearer */

static void start_afresh(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    memset(records, 0, sizeof records);
    sealed_count = 0;
    debt = 0;
    seals_forget();
    reuse_take();
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, start_afresh);
}

static bool enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return pthread_mutex_lock(&lock) == 0;
}

static void leave(void) {
    pthread_mutex_unlock(&lock);
}

/* From both triangles, so that it is the same for both of an LU's factors. */
static uint64_t sample_of(const struct call *call, enum operand operand) {
    struct rect rect = call_operand_rect(call, operand);

    uint64_t sample = 0;
    for (uint64_t i = 1; i <= SAMPLE_COUNT; i++) {
        int64_t row = (int64_t)(i * GOLDEN_RATIO >> 20) % rect.rows.count,
                col = rect.cols.count * (int64_t)(2 * i - 1) / SAMPLE_COUNT / 2;

        uint64_t bits[2] = {0, 0};
        memcpy(bits, matrix_at(call->matrices[operand], call->type, row, col),
               element_size(call->type));
        sample = ((sample >> 29 ^ sample) + bits[0] + 3 * bits[1]) * GOLDEN_RATIO;
    }
    return sample;
}

/* After an attempt in vain, it must last twice as long as it just did before the next. */
static void restart(struct record *record) {
    bool was_sealed = record->stage == HABIT_SEALED;
    if (was_sealed && record->earned - record->earned_when_sealed >= PRICES_TO_EARN * record->price)
        record->surcharge = 0;
    else if (record->seal || record->stage >= HABIT_STEADY)
        record->surcharge = 2 * record->earned;
    if (record->seal)
        seal_free(record->seal);
    sealed_count -= was_sealed;
    record->seal = NULL;
    record->stage = HABIT_NEW;
    record->earned = 0;
    record->id = ++ticks;
}

static void invalidate(struct record *record) {
    if (record->stage == HABIT_SEALED)
        reuse_count(RESIDENT_INVALIDATION);
    restart(record);
}

static bool same_view(const struct view *a, const struct view *b) {
    return a->bytes.start == b->bytes.start && a->bytes.count == b->bytes.count &&
           a->rows == b->rows && a->ld == b->ld && a->type == b->type &&
           a->hermitian_uplo == b->hermitian_uplo;
}

/* A new one has no id yet, and takes the place of the least recent, sealed ones last. */
static struct record *record_for(const struct view *view) {
    struct record *oldest = records;
    for (struct record *record = records; record < records + RECORD_COUNT; record++) {
        if (same_view(&record->view, view))
            return record;
        bool is_sealed = record->stage == HABIT_SEALED;
        if (is_sealed == (oldest->stage == HABIT_SEALED) ? record->used < oldest->used : !is_sealed)
            oldest = record;
        if (!record->used)
            break;
    }
    restart(oldest);
    *oldest = (struct record){.view = *view};
    return oldest;
}

static void note_repeat(struct record *record, double saving) {
    record->earned += saving;
    debt = larger(debt - saving * (record->stage == HABIT_SEALED ? 1 : DEBT_FORGIVEN), 0);
    if (record->seal && record->stage != HABIT_SEALED)
        record->stage = HABIT_STEADY;
    else if (!record->seal)
        record->stage =
            record->earned >= PRICES_TO_EARN * (record->price + debt) + record->surcharge
                ? HABIT_EARNED
                : HABIT_ALIKE;
}

struct habit habits_note(const struct call *call, enum operand operand, double saving,
                         double price) {
    struct view view = {call_operand_addresses(call, operand),
                        call_operand_rect(call, operand).rows.count, call->matrices[operand].ld,
                        call->type, (char)(call_is_hermitian(call) ? call->uplo : 0)};
    if (view.bytes.count < max64(LEAST_KEPT_BYTES, 2 * getpagesize()) || !enter())
        return (struct habit){0};
    struct record *record = record_for(&view);
    uint64_t sample = record->stage == HABIT_SEALED ? record->sample : sample_of(call, operand);
    record->price = price;
    if (record->id && sample == record->sample && (!record->seal || seal_holds(record->seal)))
        note_repeat(record, saving);
    else
        invalidate(record);
    record->sample = sample;
    record->used = ++ticks;
    struct habit habit = {record->id, record->stage, operand};
    leave();
    return habit;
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

void habits_test(uint64_t id) {
    if (!enter())
        return;
    struct record *record = find(id);
    if (record && !record->seal) {
        record->seal = seal_new(middle_page(record->view.bytes));
        record->surcharge = record->seal ? record->surcharge : 2 * record->earned;
    }
    leave();
}

/* Pinning for DMA counts as a write, so only what was pinned before the seal need be looked for. */
static void seal_all(struct record *record) {
    struct seal *test = record->seal;
    record->seal = seal_new(record->view.bytes);
    seal_free(test);
    if (record->seal && !process_has_foreign_dma()) {
        record->stage = HABIT_SEALED;
        record->earned_when_sealed = record->earned;
        sealed_count++;
        debt += record->price;
        return;
    }
    reuse_note(record->seal ? OBSTACLE_DMA : OBSTACLE_NONE);
    restart(record);
}

bool habits_seal(uint64_t id) {
    if (!enter())
        return false;
    struct record *record = find(id);
    if (record && record->stage == HABIT_STEADY)
        seal_all(record);
    bool is_sealed = record && record->stage == HABIT_SEALED;
    leave();
    return is_sealed;
}

bool habits_is_sealed(uint64_t id) {
    if (!enter())
        return false;
    const struct record *record = find(id);
    bool is_sealed = record && record->stage == HABIT_SEALED;
    leave();
    return is_sealed;
}

bool habits_any_sealed(void) {
    return sealed_count > 0;
}

void habits_give_up(uint64_t id) {
    if (!enter())
        return;
    struct record *record = find(id);
    if (record)
        restart(record);
    leave();
}

void habits_give_up_all(void) {
    if (!enter())
        return;
    for (struct record *record = records; record < records + RECORD_COUNT; record++) {
        if (record->seal) {
            restart(record);
            record->surcharge = 0;
        }
    }
    leave();
}

/* The lock is taken for each in turn, so that a call waits for one scan at most. */
void habits_sweep(void) {
    for (struct record *record = records; record < records + RECORD_COUNT && enter(); record++) {
        if (record->stage == HABIT_SEALED && !seal_seems_to_hold(record->seal))
            invalidate(record);
        leave();
    }
}
