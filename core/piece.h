/* Cuts a call into smaller calls. The planner and the CPU's take-over share this arithmetic. */
#pragma once

#include "core/call.h"

struct span {
    int64_t start, count;
};

struct rect {
    struct span rows, cols;
};

/* Part of one of the whole call's matrices, as it is stored. */
struct region {
    enum operand operand;
    struct rect rect;
};

/* `call` points into the whole call's memory; `regions` says where. Unused ones are empty. */
struct piece {
    struct call call;
    struct region regions[OPERAND_COUNT];
};

static inline int64_t span_end(struct span span) {
    return span.start + span.count;
}

static inline bool rect_is_empty(struct rect rect) {
    return rect.rows.count == 0 || rect.cols.count == 0;
}

/* Up to `count` of `span`, from `offset` into it. */
struct span span_slice(struct span span, int64_t offset, int64_t count);

/* Where `rows` x `cols` of op(X) is stored in X. */
struct rect rect_stored(char trans, struct span rows, struct span cols);

/* The `depth` terms of C[out]. Only the `first` piece for `out` applies beta. */
struct piece piece_of_gemm(const struct call *gemm, struct rect out, struct span depth, bool first);

/* Whether substitution runs from the first unknown to the last. */
bool trsm_runs_forward(const struct call *trsm);

/* The unknowns that `out` covers: its rows on the left side, its columns on the right. */
struct span trsm_unknowns(const struct call *trsm, struct rect out);

/* The part of C for these unknowns and right-hand sides. */
struct rect trsm_rect(const struct call *trsm, struct span unknowns, struct span sides);

/* Every unknown that must be solved before those of `out`. */
struct span trsm_solved_before(const struct call *trsm, struct rect out);

/* The gemm that takes the `solved` unknowns out of C[out]. Only the `first` piece applies alpha. */
struct piece piece_of_trsm_update(const struct call *trsm, struct rect out, struct span solved,
                                  bool first);

/* The solve with the diagonal block, after every update of C[out]. */
struct piece piece_of_trsm_solve(const struct call *trsm, struct rect out, bool first);
