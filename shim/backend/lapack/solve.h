/*
 * The steps that a recipe is written in. A recipe is followed twice: first to measure what it
 * needs, when nothing moves, and then in earnest. Once a step fails, the rest do nothing.
 */
#pragma once

#include "core/call/lapack.h"
#include "core/stats/call_stats.h"
#include "core/stats/reason.h"
#include "shim/cuda/solver.h"
#include "shim/runtime/worker.h"

struct solve {
    const struct call *call;
    struct channel *channel;
    struct gpu *gpu;
    struct traffic *traffic;
    struct view resident; /* A, if its start is not 0 */

    int64_t computing_since_ns; /* 0 unless a kernel may be running */
    bool is_measuring, has_written, has_failed;
    enum reason failure;
    cuda_pointer arena;
    int64_t used;     /* of the arena, in this pass */
    int64_t measured; /* what the first pass used, and so the most that the second may */
    struct solver_workspace workspace;
    struct backup backup;
    struct scratch *scratches;
};

struct solve solve_new(const struct call *call, struct worker *worker, struct traffic *traffic);

/* Between the two passes. */
int64_t solve_bytes(const struct solve *solve);
bool solve_begin(struct solve *solve, cuda_pointer arena);

/* After a solve_begin that succeeded. Unless all went well, it puts the inputs back. */
void solve_end(struct solve *solve);

static inline bool solve_is_ok(const struct solve *solve) {
    return !solve->has_failed;
}

static inline bool solve_is_live(const struct solve *solve) {
    return !solve->has_failed && !solve->is_measuring;
}

/* Fails for that reason unless the condition holds. Returns whether all is still well. */
bool solve_require(struct solve *solve, bool condition, enum reason reason);

struct view solve_allocate(struct solve *solve, enum element type, int64_t rows, int64_t cols);

/* Zeroed host memory until the end. NULL unless the solve is live. */
void *solve_scratch(struct solve *solve, size_t bytes);

/* Waits for what has been submitted. */
bool solve_wait(struct solve *solve);

/* The steps that compute. */
void solve_kernel(struct solve *solve, struct solver_kernel kernel);
void solve_copy(struct solve *solve, struct view from, char trans, struct view to);
void solve_clear(struct solve *solve, struct view view);

/* A gemm or a sided call with those options, where alpha is 1 and beta 0. `b` may be empty. */
void solve_blas(struct solve *solve, struct call options, struct view a, struct view b,
                struct view c);
