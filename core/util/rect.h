/* Ranges of indices, and parts of matrices. */
#pragma once

#include <stdbool.h>

#include "core/util/arith.h"

struct span {
    int64_t start, count;
};

struct rect {
    struct span rows, cols;
};

static inline int64_t span_end(struct span span) {
    return span.start + span.count;
}

/* The span is empty if `end` is not after `start`. */
static inline struct span span_between(int64_t start, int64_t end) {
    return (struct span){start, max64(end - start, 0)};
}

/* Returns up to `count` indices of the span, starting `offset` into it. */
static inline struct span span_slice(struct span span, int64_t offset, int64_t count) {
    return (struct span){span.start + offset, min64(count, span.count - offset)};
}

/* Cuts the span into slices of `count`, and returns one. `backwards` counts them from the end. */
static inline struct span span_nth_slice(struct span span, int64_t count, int64_t index,
                                         bool backwards) {
    return span_slice(span, (backwards ? divide_up(span.count, count) - 1 - index : index) * count,
                      count);
}

static inline struct span span_overlap(struct span a, struct span b) {
    return span_between(max64(a.start, b.start), min64(span_end(a), span_end(b)));
}

static inline bool spans_meet(struct span a, struct span b) {
    return span_overlap(a, b).count > 0;
}

static inline bool span_covers(struct span outer, struct span inner) {
    return span_overlap(outer, inner).count == inner.count;
}

static inline struct span span_around(struct span a, struct span b) {
    return span_between(min64(a.start, b.start), max64(span_end(a), span_end(b)));
}

static inline struct rect rect_overlap(struct rect a, struct rect b) {
    return (struct rect){span_overlap(a.rows, b.rows), span_overlap(a.cols, b.cols)};
}

static inline struct rect rect_around(struct rect a, struct rect b) {
    return (struct rect){span_around(a.rows, b.rows), span_around(a.cols, b.cols)};
}

static inline int64_t rect_area(struct rect rect) {
    return rect.rows.count * rect.cols.count;
}

static inline bool rect_is_empty(struct rect rect) {
    return rect.rows.count == 0 || rect.cols.count == 0;
}

static inline bool rect_covers(struct rect outer, struct rect inner) {
    return rect_area(rect_overlap(outer, inner)) == rect_area(inner);
}

/* Returns where the part `rows` x `cols` of op(X) is stored in X. */
static inline struct rect rect_stored(char trans, struct span rows, struct span cols) {
    return trans == 'N' ? (struct rect){rows, cols} : (struct rect){cols, rows};
}
