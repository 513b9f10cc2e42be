/* A case is ROUTINE:OPTIONS:M:N:K:BETA:CALLS, as in dgemm:NT:4096:4096:4096:0:5. Alpha is 1.
 * :PATTERN:DENSITY may follow, to make A mostly zero: random, banded or block. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/call/call.h"

struct bench_case {
    char routine[8];
    struct call call; /* without its matrices */
    int calls;
    char pattern[8];
    double density;
};

static inline void require(bool holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

#define PARSE_OPTION(name) call->name = *letters++;
#define PARSE_SIZE(name)
#define PARSE_SCALAR(type, name)
#define PARSE_MATRIX(name)
#define PARSE_OPTIONS(name, id, signature, ...) \
    if (strcmp(operation, #name) == 0) {        \
        call->op = id;                          \
        SIGNATURE_##signature(PARSE, , );       \
        return true;                            \
    }

static inline bool parse_options(struct call *call, const char *operation, const char *letters) {
    BLAS_ROUTINES(PARSE_OPTIONS)
    return false;
}

static inline struct bench_case case_of(const char *text) {
    struct bench_case parsed = {0};
    struct call *call = &parsed.call;
    char letters[8] = "";
    int beta;
    require(sscanf(text, "%7[a-z2]:%4[A-Z]:%ld:%ld:%ld:%d:%d:%7[a-z]:%lf", parsed.routine, letters,
                   &call->m, &call->n, &call->k, &beta, &parsed.calls, parsed.pattern,
                   &parsed.density) >= 7 &&
                parse_options(call, parsed.routine + 1, letters),
            "expected ROUTINE:OPTIONS:M:N:K:BETA:CALLS");
    while (call->type < TYPE_Z && element_letter(call->type) != parsed.routine[0])
        call->type++;
    call->alpha = scalar_of(call->type, 1);
    call->beta = scalar_of(call->type, beta);
    call_complete_sizes(call);
    return parsed;
}
