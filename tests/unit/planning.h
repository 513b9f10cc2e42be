/* Makes calls and machines for tests that only plan. */
#pragma once

#include "shim/plan/division.h"
#include "tests/unit/unit.h"

static inline struct call call_of(enum operation op, int64_t m, int64_t n, int64_t k, int beta) {
    struct call call = {
        .op = op,
        .type = TYPE_D,
        .trans_a = draw_letter("NT"),
        .trans_b = draw_letter("NT"),
        .side = draw_letter("LR"),
        .uplo = draw_letter("LU"),
        .diag = draw_letter("NU"),
        .m = m,
        .n = n,
        .k = k,
        .alpha = scalar_of(TYPE_D, 3),
        .beta = scalar_of(TYPE_D, beta),
    };
    static char nowhere[OPERAND_COUNT];
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        call.matrices[operand] = (struct matrix){&nowhere[operand], 0};
    call_complete_sizes(&call);
    return call;
}

static inline struct machine hoppers(size_t count) {
    struct machine machine = {.count = count, .host = 80e9, .profile = &hopper_profile};
    for (size_t i = 0; i < count; i++)
        machine.cards[i] = (struct card){58e12, 50e9, true};
    return machine;
}
