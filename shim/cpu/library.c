#include "shim/cpu/library.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/arith.h"
#include "core/warn.h"
#include "shim/cpu/builtin.h"
#include "shim/cpu/signatures.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a small 64-bit integer is passed where a library may read only 32 bits");

void spelling_name(struct spelling spelling, enum operation op, enum element type,
                   char name[LONGEST_SYMBOL]) {
    snprintf(name, LONGEST_SYMBOL, spelling.cblas ? "%scblas_%c%s%s" : "%s%c%s_%s", spelling.prefix,
             element_letter(type), operation_name(op), spelling.suffix);
}

bool is_own_code(const struct objects *objects, const void *address) {
    return objects_find(objects, address) == objects_find(objects, (const void *)is_own_code);
}

/*
 * Plain names take 64-bit integers in some builds. This n is 3 to a library that reads 32 bits,
 * which then finds the 2; to one that reads 64 it is negative, and the answer is 0.
 */
static bool reads_wide_integers(const struct object *object, struct spelling spelling) {
    if (*spelling.suffix || *spelling.prefix)
        return *spelling.suffix;
    const int64_t n = (int64_t)0xFFFFFFFF00000003, stride = 1;
    const double x[] = {1, 2, 1};
    int (*fortran)(const int64_t *, const double *, const int64_t *) =
        object_symbol(object, "idamax_");
    if (fortran)
        return fortran(&n, x, &stride) == 0;
    int (*cblas)(int64_t, const double *, int64_t) = object_symbol(object, "cblas_idamax");
    return cblas && cblas(n, x, stride) == 0;
}

struct cpu_library cpu_library_of(const struct objects *objects, const struct object *object,
                                  struct spelling spelling, enum element type) {
    struct cpu_library library = {.wide = reads_wide_integers(object, spelling)};
    spelling.cblas = false;
    for (enum operation op = 0; op < OPERATION_COUNT; op++) {
        char name[LONGEST_SYMBOL];
        spelling_name(spelling, op, type, name);
        void *routine = object_symbol(object, name);
        library.routines[op] = is_own_code(objects, routine) ? NULL : routine;
    }
    return library;
}

static bool library_can_run(const struct cpu_library *library, const struct call *call) {
    int64_t largest = max64(call->m, max64(call->n, call->k));
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        largest = max64(largest, call->matrices[operand].ld);
    return library->routines[call->op] && (library->wide || largest <= INT32_MAX);
}

static void run_without_library(const struct call *call) {
    static atomic_bool warned;
    char letter = element_letter(call->type);
    int invalid = call_invalid_argument(call);
    if (invalid) {
        warn_user("%c%s: argument %d is invalid", letter, operation_name(call->op), invalid);
        return;
    }
    if (!atomic_exchange(&warned, true))
        warn_user("no CPU library can run this %c%s, so slow built-in loops do; install OpenBLAS "
                  "or set cpu_blas",
                  letter, operation_name(call->op));
    builtin_run(call);
}

void cpu_run(const struct cpu_library *library, const struct call *call) {
    const struct matrix *a = &call->matrices[OPERAND_A], *b = &call->matrices[OPERAND_B],
                        *c = &call->matrices[OPERAND_C];
    if (!library_can_run(library, call)) {
        run_without_library(call);
    } else if (call->op == OP_GEMM) {
        void (*gemm)(FORTRAN_PARAMETERS_gemm) = library->routines[OP_GEMM];
        gemm(&call->trans_a, &call->trans_b, &call->m, &call->n, &call->k, &call->alpha, a->data,
             &a->ld, b->data, &b->ld, &call->beta, c->data, &c->ld, 1, 1);
    } else {
        void (*trsm)(FORTRAN_PARAMETERS_trsm) = library->routines[OP_TRSM];
        trsm(&call->side, &call->uplo, &call->trans_a, &call->diag, &call->m, &call->n,
             &call->alpha, a->data, &a->ld, c->data, &c->ld, 1, 1, 1, 1);
    }
}

static int by_order_of_solution(const void *left, const void *right, void *trsm) {
    int64_t a = trsm_solved_before(trsm, *(const struct rect *)left).count;
    int64_t b = trsm_solved_before(trsm, *(const struct rect *)right).count;
    return (a > b) - (a < b);
}

static void finish_rect(const struct cpu_library *library, const struct call *call,
                        struct rect out) {
    struct piece piece;
    if (call->op == OP_GEMM) {
        piece = piece_of_gemm(call, out, (struct span){0, call->k}, true);
    } else {
        struct span solved = trsm_solved_before(call, out);
        if (solved.count > 0) {
            piece = piece_of_trsm_update(call, out, solved, true);
            cpu_run(library, &piece.call);
        }
        piece = piece_of_trsm_solve(call, out, solved.count == 0);
    }
    cpu_run(library, &piece.call);
}

void cpu_finish(const struct cpu_library *library, const struct call *call, struct rect *unfinished,
                size_t count) {
    if (call->op == OP_TRSM)
        qsort_r(unfinished, count, sizeof *unfinished, by_order_of_solution, (void *)call);
    for (size_t i = 0; i < count; i++)
        if (!rect_is_empty(unfinished[i]))
            finish_rect(library, call, unfinished[i]);
}
