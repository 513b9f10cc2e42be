/*
 * The life of one call: bind, run, record. The entry point forwards the original arguments itself,
 * between the last two. We hold nothing then, so the library's error handler may longjmp or throw.
 */
#pragma once

#include "shim/dispatch/request.h"

enum dispatch_result { FORWARD_ORIGINAL, FINISHED };

/* For each routine, the call_volume below which a call needs neither a decision nor a record. */
extern _Atomic int64_t dispatch_skip_volume[OPERATION_COUNT][TYPE_COUNT];

static inline bool dispatch_can_skip(enum operation op, enum element type, int64_t volume) {
    int64_t limit = atomic_load_explicit(&dispatch_skip_volume[op][type], memory_order_relaxed);
    return (uint64_t)volume < (uint64_t)limit;
}

void dispatch_bind(struct request *request, struct symbol *symbol, const void *caller);
enum dispatch_result dispatch_run(struct request *request);
void dispatch_record(struct request *request);
