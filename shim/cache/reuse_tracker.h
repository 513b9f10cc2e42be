/*
 * Tracks which inputs recur unchanged, with a reuse record for each.
 *
 * Write-protecting a matrix that is then rewritten is costly, so each must pass cheaper tests
 * first: a sample of its elements stays the same, and then one protected page, the probe, stays
 * unwritten. Only a write guard on the whole matrix proves that its contents are unchanged.
 *
 * The tracker has its own lock, so any thread may use it.
 */
#pragma once

#include "core/call/view.h"

enum reuse_stage {
    REUSE_NEW,
    REUSE_SAME_SAMPLE, /* the sample has not changed */
    REUSE_PROFITABLE,  /* it has recurred enough to pay for a copy, so is worth probing */
    REUSE_PROBED,      /* the probe was not written, so it is worth protecting */
    REUSE_PROTECTED,   /* not a byte has changed since reuse_protect */
};

/* An id names one view of memory until the first sign that it has changed. The id 0 means none. */
struct reuse {
    uint64_t id;
    enum reuse_stage stage;
    enum operand operand;
};

/*
 * Returns what a resident copy of the operand holds. That is both triangles, so that one copy
 * serves both factors of an LU. Only a Hermitian matrix keeps to its triangle, with a real
 * diagonal.
 */
struct view reuse_view_of(const struct call *call, enum operand operand);

/*
 * Notes a use of the operand by a level-3 or LAPACK call. `saving` is the time that a resident copy
 * would save this call, and `copy_cost` is the time to make one, both in seconds.
 */
struct reuse reuse_note(const struct call *call, enum operand operand, double saving,
                        double copy_cost);

/*
 * The first write-protects one page, and the second the whole of a probed matrix. The second
 * returns whether the matrix is now protected. Only the call that noted the use may call them,
 * since only then is the memory sure to exist.
 */
void reuse_probe(uint64_t id);
bool reuse_protect(uint64_t id);

bool reuse_is_protected(uint64_t id);
bool reuse_any_protected(void);

/*
 * These send a record, or every guarded one, back to REUSE_NEW. After reuse_reset, a matrix whose
 * protection did not pay for itself must recur for longer before it is tried again.
 */
void reuse_reset(uint64_t id);
void reuse_reset_all(void);

/* Unprotects the matrices that have been written, so that the rest of a rewrite does not fault. */
void reuse_rescan(void);
