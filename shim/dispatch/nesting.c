#include "shim/dispatch/nesting.h"

#include "core/call/check.h"
#include "core/os/stack.h"

/* A call may pass through CBLAS, Fortran and a few wrappers on its way down. */
enum { MAX_REPEATS = 8 };

static _Thread_local struct entry {
    const void *frame; /* NULL once the call has ended */
    const void *output;
    int64_t m, n, k;
    enum operation op;
    enum element type;
    int repeats;
    bool cblas, invalid;
} latest;

static _Thread_local struct {
    const void *frame;
    enum reason reason;
} handed_back;

/* A recursive routine passes smaller sizes. CBLAS may reorder the sizes of an invalid call. */
static bool repeats_latest(const struct entry *entry) {
    bool has_same_sizes = entry->m == latest.m && entry->n == latest.n && entry->k == latest.k;
    return frame_is_inside(entry->frame, latest.frame) && entry->op == latest.op &&
           entry->type == latest.type && entry->output == latest.output &&
           entry->invalid == latest.invalid && (has_same_sizes || (latest.cblas && !entry->cblas));
}

static void forget_unless_inside(const void *frame) {
    if (!frame_is_inside(frame, handed_back.frame))
        handed_back.reason = REASON_NONE;
}

enum nesting nesting_begin(const struct call *call, bool cblas, const void *frame) {
    struct entry entry = {
        frame,      call->matrices[call_is_lapack(call) ? OPERAND_A : OPERAND_C].data,
        call->m,    call->n,
        call->k,    call->op,
        call->type, 0,
        cblas,      call_invalid_argument(call)};
    entry.repeats = repeats_latest(&entry) ? latest.repeats + 1 : 0;
    latest = entry;
    forget_unless_inside(frame);
    return entry.repeats == 0                 ? NESTING_NEW_CALL
           : entry.repeats % MAX_REPEATS == 0 ? NESTING_LOOP
                                              : NESTING_SAME_CALL;
}

void nesting_note_handed_back(enum reason reason, const void *frame) {
    handed_back.frame = frame;
    handed_back.reason = reason;
}

enum reason nesting_handed_back(void) {
    return handed_back.reason;
}

void nesting_end(const void *frame) {
    latest.frame = NULL;
    forget_unless_inside(frame);
}
