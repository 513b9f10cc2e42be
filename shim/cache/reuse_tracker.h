/*
 * Which inputs recur unchanged. Sealing a matrix that is then rewritten is costly, so each must
 * pass cheaper tests first: a sample of it stays the same, and then one sealed page stays
 * unwritten. Only the seal on all of it is evidence of its contents. For any thread.
 */
#pragma once

#include "core/call/view.h"

enum reuse_stage {
    REUSE_NEW,
    REUSE_SAME_SAMPLE, /* the sample has not changed */
    REUSE_PROFITABLE,  /* for long enough that a copy would have paid; worth testing */
    REUSE_PROBED,      /* it has passed the test; worth sealing */
    REUSE_PROTECTED,   /* not a byte has changed since reuse_protect */
};

/* The id stands for one view of memory, and ends at the first sign of a change. 0 is none. */
struct reuse {
    uint64_t id;
    enum reuse_stage stage;
    enum operand operand;
};

/*
 * What a resident copy of the operand holds. That is both triangles, so that one copy serves both
 * factors of an LU. Only a Hermitian matrix keeps to its triangle, with a real diagonal.
 */
struct view reuse_view_of(const struct call *call, enum operand operand);

/* Of a level-3 call. In seconds: what a resident copy would save it, and what making one costs. */
struct reuse reuse_note(const struct call *call, enum operand operand, double saving,
                        double copy_cost);

/* These two are for the call that noted the habit. Sealing what is sealed is no error. */
void reuse_probe(uint64_t id);
bool reuse_protect(uint64_t id);

bool reuse_is_protected(uint64_t id);
bool reuse_any_protected(void);

/* It must earn its place again, and more dearly if it has not repaid it. */
void reuse_reset(uint64_t id);
void reuse_reset_all(void);

/* Gives up on what has changed, so that the rest of a rewrite is not slowed. */
void reuse_rescan(void);
