/*
 * Turns the arguments of a row in lapack_table.h into the lists that an exported function needs.
 * Every argument is an address, and the hidden length of a string is passed just as one is.
 */
#pragma once

#include "core/call/lapack.h"
#include "shim/cpu/abi.h"

// clang-format off
/* The row's arguments that the type with this letter takes, each as (form, name, intent). */
#define ARGUMENTS_FOR_s(arguments) EACH_ARGUMENT(IF_REAL, arguments)
#define ARGUMENTS_FOR_d(arguments) EACH_ARGUMENT(IF_REAL, arguments)
#define ARGUMENTS_FOR_c(arguments) EACH_ARGUMENT(IF_COMPLEX, arguments)
#define ARGUMENTS_FOR_z(arguments) EACH_ARGUMENT(IF_COMPLEX, arguments)

#define IF_REAL_A(types, form, name, intent, letters) REAL_##types((form, name, intent)) IF_REAL_B
#define IF_REAL_B(types, form, name, intent, letters) REAL_##types((form, name, intent)) IF_REAL_A
#define IF_REAL_A_END
#define IF_REAL_B_END
#define REAL_FOR_ALL(argument) argument
#define REAL_FOR_REAL(argument) argument
#define REAL_FOR_COMPLEX(argument)

#define IF_COMPLEX_A(types, form, name, intent, letters) \
    COMPLEX_##types((form, name, intent)) IF_COMPLEX_B
#define IF_COMPLEX_B(types, form, name, intent, letters) \
    COMPLEX_##types((form, name, intent)) IF_COMPLEX_A
#define IF_COMPLEX_A_END
#define IF_COMPLEX_B_END
#define COMPLEX_FOR_ALL(argument) argument
#define COMPLEX_FOR_REAL(argument)
#define COMPLEX_FOR_COMPLEX(argument) argument

/* The rest take that result. This is the function's parameters, with the hidden lengths last. */
#define LAPACK_PARAMETERS(arguments) \
    LIST_OF(EACH_ARGUMENT(DECLARE, arguments) EACH_ARGUMENT(DECLARE_LENGTH, arguments))

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define DECLARE_A(form, name, intent) , void *name DECLARE_B
#define DECLARE_B(form, name, intent) , void *name DECLARE_A
#define DECLARE_A_END
#define DECLARE_B_END

#define DECLARE_LENGTH_A(form, name, intent) IF_##form(, void *name##_length) DECLARE_LENGTH_B
#define DECLARE_LENGTH_B(form, name, intent) IF_##form(, void *name##_length) DECLARE_LENGTH_A
#define DECLARE_LENGTH_A_END
#define DECLARE_LENGTH_B_END
// NOLINTEND(bugprone-macro-parentheses)

#define IF_STRING(...) __VA_ARGS__
#define IF_ADDRESS(...)

/* The names of those parameters, for passing them on. */
#define LAPACK_NAMES(arguments) \
    LIST_OF(EACH_ARGUMENT(PASS, arguments) EACH_ARGUMENT(PASS_LENGTH, arguments))

#define PASS_A(form, name, intent) , name PASS_B
#define PASS_B(form, name, intent) , name PASS_A
#define PASS_A_END
#define PASS_B_END

#define PASS_LENGTH_A(form, name, intent) IF_##form(, name##_length) PASS_LENGTH_B
#define PASS_LENGTH_B(form, name, intent) IF_##form(, name##_length) PASS_LENGTH_A
#define PASS_LENGTH_A_END
#define PASS_LENGTH_B_END

/* An initialiser for the `at` of a struct lapack. */
#define LAPACK_BY_NAME(arguments) {EACH_ARGUMENT(BY_NAME, arguments)}

#define BY_NAME_A(form, name, intent) [ARG_##name] = (name), BY_NAME_B
#define BY_NAME_B(form, name, intent) [ARG_##name] = (name), BY_NAME_A
#define BY_NAME_A_END
#define BY_NAME_B_END

/* A constant that says whether the routine only reads A. */
#define LAPACK_ONLY_READS_A(arguments) (0 EACH_ARGUMENT(READS, arguments))

#define READS_A(form, name, intent) | (ARG_##name == ARG_a && (intent) == INTENT_IN) READS_B
#define READS_B(form, name, intent) | (ARG_##name == ARG_a && (intent) == INTENT_IN) READS_A
#define READS_A_END
#define READS_B_END
// clang-format on
