/*
 * Which inputs recur unchanged. Sealing a matrix that is then rewritten is costly, so each must
 * pass cheaper tests first: a sample of it stays the same, and then one sealed page stays
 * unwritten. Only the seal on all of it is evidence of its contents. For any thread.
 */
#pragma once

#include "core/call/call.h"

enum habit_stage {
    HABIT_NEW,
    HABIT_ALIKE,  /* the sample has not changed */
    HABIT_EARNED, /* for long enough that a copy would have paid; worth testing */
    HABIT_STEADY, /* it has passed the test; worth sealing */
    HABIT_SEALED, /* not a byte has changed since habits_seal */
};

/* The id stands for one view of memory, and ends at the first sign of a change. 0 is none. */
struct habit {
    uint64_t id;
    enum habit_stage stage;
    enum operand operand;
};

/* Of a level-3 call. In seconds: what a resident copy would save it, and what making one costs. */
struct habit habits_note(const struct call *call, enum operand operand, double saving,
                         double price);

/* These two are for the call that noted the habit. Sealing what is sealed is no error. */
void habits_test(uint64_t id);
bool habits_seal(uint64_t id);

bool habits_is_sealed(uint64_t id);
bool habits_any_sealed(void);

/* It must earn its place again, and more dearly if it has not repaid it. */
void habits_give_up(uint64_t id);
void habits_give_up_all(void);

/* Gives up on what has changed, so that the rest of a rewrite is not slowed. */
void habits_sweep(void);
