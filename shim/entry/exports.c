/* Every exported symbol: ROUTINES, times four types, times eight spellings. */
#include "core/arith.h"
#include "shim/entry/arguments.h"

#define ROUTINES(X) X(gemm, OP_GEMM) X(trsm, OP_TRSM)

/* The k of each routine, from its raw arguments. */
#define FORTRAN_DEPTH_gemm k
#define FORTRAN_DEPTH_trsm ((*side | ' ') == 'l' ? m : n)
#define CBLAS_DEPTH_gemm k
#define CBLAS_DEPTH_trsm (side == CBLAS_LEFT ? m : n)

#define AS_IT_CAME(scalar) scalar
#define BY_ADDRESS(scalar) _Generic((scalar), const void * : (scalar), default : &(scalar))
#define UNPACK(...) __VA_ARGS__

/* Set just before entering a general path, which has no parameter to spare. */
static _Thread_local const void *general_path_caller;

/* A small untraced call goes straight to the library; the general path is out of line for its sake.
 */
#define EXPORT(name, op, type, prefix, suffix, cblas, parameters, arguments, integer, depth, read, \
               read_arguments)                                                                     \
    static struct symbol name##symbol = {NULL, op, type, {prefix, suffix, cblas}};                 \
    __attribute__((noinline)) static void name##general parameters {                               \
        struct request request;                                                                    \
        dispatch_bind(&request, &name##symbol, general_path_caller);                               \
        read(&request, UNPACK read_arguments);                                                     \
        if (dispatch_run(&request) == FORWARD_ORIGINAL)                                            \
            ((__typeof__(&name##general))request.binding.forward)(UNPACK arguments);               \
        dispatch_record(&request);                                                                 \
    }                                                                                              \
    __attribute__((visibility("default"))) void name parameters {                                  \
        const void *caller = __builtin_return_address(0);                                          \
        const struct binding *binding = binding_cached(&name##symbol, caller);                     \
        __typeof__(&name##general) next = binding ? binding->forward : NULL;                       \
        if (!next ||                                                                               \
            !dispatch_can_skip(op, type,                                                           \
                               volume_of(integer(binding->wide, m), integer(binding->wide, n),     \
                                         integer(binding->wide, depth)))) {                        \
            general_path_caller = caller;                                                          \
            next = name##general;                                                                  \
        }                                                                                          \
        next(UNPACK arguments);                                                                    \
    }

#define SPELLING(routine, op, letter, type, scalar, prefix, suffix)                        \
    EXPORT(prefix##letter##routine##_##suffix, op, type, #prefix, #suffix, false,          \
           (FORTRAN_PARAMETERS_##routine), (FORTRAN_ARGUMENTS_##routine), integer_at,      \
           FORTRAN_DEPTH_##routine, read_fortran_##routine, (FORTRAN_ARGUMENTS_##routine)) \
    EXPORT(prefix##cblas_##letter##routine##suffix, op, type, #prefix, #suffix, true,      \
           (CBLAS_PARAMETERS_##routine(scalar)), (CBLAS_ARGUMENTS_##routine(AS_IT_CAME)),  \
           integer_of, CBLAS_DEPTH_##routine, read_cblas_##routine,                        \
           (CBLAS_ARGUMENTS_##routine(BY_ADDRESS)))

#define SPELLINGS(...)              \
    SPELLING(__VA_ARGS__, , )       \
    SPELLING(__VA_ARGS__, , 64_)    \
    SPELLING(__VA_ARGS__, scipy_, ) \
    SPELLING(__VA_ARGS__, scipy_, 64_)

#define TYPES(routine, op)                          \
    SPELLINGS(routine, op, s, TYPE_S, float)        \
    SPELLINGS(routine, op, d, TYPE_D, double)       \
    SPELLINGS(routine, op, c, TYPE_C, const void *) \
    SPELLINGS(routine, op, z, TYPE_Z, const void *)

ROUTINES(TYPES)
