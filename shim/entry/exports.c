/* Every exported symbol: each operation, in each of its types, in eight spellings. */
#include "shim/entry/arguments.h"

/* A call's m, n and k, among its raw arguments. */
#define SIZES_FAMILY_GENERAL(is_left) (m, n, k)
#define SIZES_FAMILY_TRIANGULAR(is_left) (n, n, k)
#define SIZES_FAMILY_SIDED(is_left) (m, n, (is_left) ? m : n)

#define VOLUME_OF(integer, wide, m, n, k) \
    volume_of(integer(wide, m), integer(wide, n), integer(wide, k))
#define VOLUME(...) VOLUME_OF(__VA_ARGS__)
#define UNPACK(...) __VA_ARGS__

/* CBLAS's arguments, with scalars that came by value passed on by address. */
#define READABLE_OPTION NAME_OPTION
#define READABLE_SIZE NAME_SIZE
#define READABLE_SCALAR(type, name) , _Generic((name), const void * : (name), default : &(name))
#define READABLE_MATRIX NAME_MATRIX

/* Set just before entering a general path, which has no parameter to spare. */
static _Thread_local const void *general_path_caller;

/* A small untraced call goes straight to the library; the general path is out of line for its sake.
 */
#define EXPORT(name, op, type, prefix, suffix, cblas, parameters, arguments, integer, sizes, read, \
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
        if (!next || !dispatch_can_skip(op, type, VOLUME(integer, binding->wide, UNPACK sizes))) { \
            general_path_caller = caller;                                                          \
            next = name##general;                                                                  \
        }                                                                                          \
        next(UNPACK arguments);                                                                    \
    }

#define SPELLING(letter, type, alpha_type, beta_type, routine, op, signature, family, prefix,  \
                 suffix)                                                                       \
    EXPORT(prefix##letter##routine##_##suffix, op, type, #prefix, #suffix, false,              \
           (FORTRAN_PARAMETERS(signature)), (FORTRAN_ARGUMENTS(signature)), integer_at,        \
           SIZES_##family((*side | ' ') == 'l'), read_fortran_##signature,                     \
           (FORTRAN_ARGUMENTS(signature)))                                                     \
    EXPORT(prefix##cblas_##letter##routine##suffix, op, type, #prefix, #suffix, true,          \
           (CBLAS_PARAMETERS(signature, alpha_type, beta_type)), (CBLAS_ARGUMENTS(signature)), \
           integer_of, SIZES_##family(side == CBLAS_LEFT), read_cblas_##signature,             \
           (order SIGNATURE_##signature(READABLE, , )))

#define SPELLINGS(...)              \
    SPELLING(__VA_ARGS__, , )       \
    SPELLING(__VA_ARGS__, , 64_)    \
    SPELLING(__VA_ARGS__, scipy_, ) \
    SPELLING(__VA_ARGS__, scipy_, 64_)

#define EXPORT_OPERATION(routine, op, signature, family, types) \
    types(SPELLINGS, routine, op, signature, family)

OPERATIONS(EXPORT_OPERATION)
