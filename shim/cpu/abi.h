/*
 * Each signature as C parameters and arguments, in a form that serves both integer widths.
 *
 * Fortran passes every integer by address, and appends the length of each string. A C caller
 * often leaves the lengths out; we then pass on whatever lies in their place, just as the library
 * would have found it, and never write there.
 *
 * CBLAS passes integers in 64-bit registers and stack slots whatever their width, so int64_t
 * forwards either kind intact. The upper half of a 32-bit one is garbage.
 */
#pragma once

#include "core/call/call.h"

/* Each item of a list expands with a leading comma, and LIST_OF removes the first comma. */
#define WITHOUT_FIRST(first, ...) __VA_ARGS__
#define LIST_OF(...) WITHOUT_FIRST(__VA_ARGS__)

#define FORTRAN_PARAMETERS(signature) \
    LIST_OF(SIGNATURE_##signature(BY_ADDRESS, , ) SIGNATURE_##signature(LENGTH, , ))
#define FORTRAN_ARGUMENTS(signature) \
    LIST_OF(SIGNATURE_##signature(NAME, , ) SIGNATURE_##signature(LENGTH_NAME, , ))
#define CBLAS_PARAMETERS(signature, alpha_type, beta_type) \
    int order SIGNATURE_##signature(BY_VALUE, alpha_type, beta_type)
#define CBLAS_ARGUMENTS(signature) order SIGNATURE_##signature(NAME, , )

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define BY_ADDRESS_OPTION(name) , const char *name
#define BY_ADDRESS_SIZE(name) , const void *name
#define BY_ADDRESS_SCALAR(type, name) , const void *name
#define BY_ADDRESS_MATRIX(name) , void *name, const void *ld##name

#define BY_VALUE_OPTION(name) , int name
#define BY_VALUE_SIZE(name) , int64_t name
#define BY_VALUE_SCALAR(type, name) , type name
#define BY_VALUE_MATRIX(name) , void *name, int64_t ld##name
// NOLINTEND(bugprone-macro-parentheses)

#define NAME_OPTION(name) , name
#define NAME_SIZE(name) , name
#define NAME_SCALAR(type, name) , name
#define NAME_MATRIX(name) , name, ld##name

#define LENGTH_OPTION(name) , __attribute__((unused)) size_t name##_length
#define LENGTH_SIZE(name)
#define LENGTH_SCALAR(type, name)
#define LENGTH_MATRIX(name)

#define LENGTH_NAME_OPTION(name) , name##_length
#define LENGTH_NAME_SIZE(name)
#define LENGTH_NAME_SCALAR(type, name)
#define LENGTH_NAME_MATRIX(name)

/* Calls the Fortran `routine` with the arguments in the variable `call`, which must be in scope. */
#define FORTRAN_CALL(signature, routine)                  \
    ((void (*)(FORTRAN_PARAMETERS(signature)))(routine))( \
        LIST_OF(SIGNATURE_##signature(MEMBER, , ) SIGNATURE_##signature(ONE, , )))

#define MEMBER_OPTION(name) , &call->name
#define MEMBER_SIZE(name) , &call->name
#define MEMBER_SCALAR(type, name) , &call->name
#define MEMBER_MATRIX(name) \
    , call->matrices[OPERAND_##name].data, &call->matrices[OPERAND_##name].ld

#define ONE_OPTION(name) , 1
#define ONE_SIZE(name)
#define ONE_SCALAR(type, name)
#define ONE_MATRIX(name)

static inline void fortran_call(void *routine, const struct call *call) {
#define CASE(name, id, signature, family, types) \
    if (call->op == (id))                        \
        FORTRAN_CALL(signature, routine);
    BLAS_ROUTINES(CASE)
#undef CASE
}
