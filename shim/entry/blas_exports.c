/* Defines the exported BLAS symbols: each routine, in each of its types, in eight spellings. */
#include "shim/entry/arguments.h"

/* These compute a call's m * n * k from its raw arguments. */
#define SIZE(integer, name) integer(binding->ilp64, name)
#define VOLUME_gemm(I, is_left) volume_of(SIZE(I, m), SIZE(I, n), SIZE(I, k))
#define VOLUME_gemmt(I, is_left) volume_of(SIZE(I, n), SIZE(I, n), SIZE(I, k))
#define VOLUME_syrk VOLUME_gemmt
#define VOLUME_syr2k VOLUME_gemmt
#define VOLUME_symm(I, is_left) volume_of(SIZE(I, m), SIZE(I, n), SIZE(I, (is_left) ? m : n))
#define VOLUME_trsm VOLUME_symm
#define VOLUME_gemv(I, is_left) volume_of(SIZE(I, m), SIZE(I, n), 1)
#define VOLUME_symv(I, is_left) volume_of(SIZE(I, n), SIZE(I, n), 1)
#define VOLUME_trsv VOLUME_symv

#define UNPACK(...) __VA_ARGS__

/* These list CBLAS's arguments, taking the address of any scalar that came by value. */
#define READABLE_OPTION NAME_OPTION
#define READABLE_SIZE NAME_SIZE
#define READABLE_SCALAR(type, name) , _Generic((name), const void * : (name), default : &(name))
#define READABLE_MATRIX NAME_MATRIX

/* Passes the return address to the general path, which has the same parameters as the export. */
static _Thread_local const void *general_path_caller;

/* A small untraced call goes straight to the library, so the general path is out of line. */
#define EXPORT(name, op, type, prefix, suffix, cblas, parameters, arguments, volume, read,       \
               read_arguments)                                                                   \
    static struct symbol name##symbol = {NULL, op, type, .spelling = {prefix, suffix, cblas}};   \
    __attribute__((noinline)) static void name##general parameters {                             \
        struct request request;                                                                  \
        dispatch_bind(&request, &name##symbol, general_path_caller, __builtin_frame_address(0)); \
        read(&request, UNPACK read_arguments);                                                   \
        if (dispatch_run(&request) == FORWARD_ORIGINAL)                                          \
            ((__typeof__(&name##general))request.binding.forward)(UNPACK arguments);             \
        dispatch_record(&request);                                                               \
    }                                                                                            \
    __attribute__((visibility("default"))) void name parameters {                                \
        const void *caller = __builtin_return_address(0);                                        \
        const struct binding *binding = binding_cached(&name##symbol, caller);                   \
        __typeof__(&name##general) next = binding ? binding->forward : NULL;                     \
        if (!next || !dispatch_can_skip(op, type, volume)) {                                     \
            general_path_caller = caller;                                                        \
            next = name##general;                                                                \
        }                                                                                        \
        next(UNPACK arguments);                                                                  \
        dispatch_return();                                                                       \
    }

#define SPELLING(letter, type, alpha_type, beta_type, routine, op, signature, prefix, suffix)  \
    EXPORT(prefix##letter##routine##_##suffix, op, type, #prefix, #suffix, false,              \
           (FORTRAN_PARAMETERS(signature)), (FORTRAN_ARGUMENTS(signature)),                    \
           VOLUME_##signature(integer_at, (*side | ' ') == 'l'), read_fortran_##signature,     \
           (FORTRAN_ARGUMENTS(signature)))                                                     \
    EXPORT(prefix##cblas_##letter##routine##suffix, op, type, #prefix, #suffix, true,          \
           (CBLAS_PARAMETERS(signature, alpha_type, beta_type)), (CBLAS_ARGUMENTS(signature)), \
           VOLUME_##signature(integer_of, side == CBLAS_LEFT), read_cblas_##signature,         \
           (order SIGNATURE_##signature(READABLE, , )))

#define SPELLINGS(...) DECORATIONS(SPELLING, __VA_ARGS__)

#define EXPORT_OPERATION(routine, op, signature, family, types) \
    types(SPELLINGS, routine, op, signature)

BLAS_ROUTINES(EXPORT_OPERATION)
