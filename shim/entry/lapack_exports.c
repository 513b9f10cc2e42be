/* The exported LAPACK: each operation, in each of its types, in four spellings. */
#include "shim/cpu/lapack.h"
#include "shim/entry/arguments.h"

/* Every argument is an address, and a hidden length travels just as one does. */
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define PARAMETER(name) , void *name
#define PARAMETER_LENGTH(name) , void *name##_length
// NOLINTEND(bugprone-macro-parentheses)
#define ARGUMENT(name) , name
#define ARGUMENT_LENGTH(name) , name##_length
#define BY_NAME(name) , .at[ARG_##name] = (name)
#define BY_NAME_LENGTH(name)
#define NOTHING(name)

#define IF_COMPLEX_s(X) NOTHING
#define IF_COMPLEX_d(X) NOTHING
#define IF_COMPLEX_c(X) X
#define IF_COMPLEX_z(X) X
#define LISTED(X, letter, signature)                         \
    LIST_OF(LAPACK_##signature(X, X, IF_COMPLEX_##letter(X)) \
                LAPACK_##signature(NOTHING, X##_LENGTH, NOTHING))

static void run_general(struct symbol *symbol, const void *caller,
                        void *const passed[MAX_LAPACK_ARGUMENTS]) {
    struct request request;
    dispatch_bind(&request, symbol, caller);
    struct lapack arguments = {.ilp64 = request.binding.ilp64};
    enum argument order[MAX_LAPACK_ARGUMENTS];
    for (size_t i = lapack_order(&request.call, order); i-- > 0;)
        arguments.at[order[i]] = passed[i];
    lapack_describe(&request.call, &arguments);
    if (dispatch_run(&request) == FORWARD_ORIGINAL)
        cpu_lapack_invoke(request.binding.forward, passed);
    dispatch_record(&request);
}

/* Inlined, it reads only the sizes. */
__attribute__((always_inline)) static inline int64_t volume_from(enum solver solver,
                                                                 const struct lapack *lapack) {
    int64_t n = lapack_integer(lapack, ARG_n);
    return solver_volume(solver, lapack->at[ARG_m] ? lapack_integer(lapack, ARG_m) : n, n,
                         lapack_integer(lapack, ARG_nrhs));
}

/* A small untraced call goes straight to the library. */
#define EXPORT(name, letter, type, op, signature, prefix, suffix)                              \
    static struct symbol name##symbol = {NULL, op, type, {prefix, suffix, false}};             \
    __attribute__((visibility("default"))) void name(LISTED(PARAMETER, letter, signature)) {   \
        const void *caller = __builtin_return_address(0);                                      \
        const struct binding *binding = binding_cached(&name##symbol, caller);                 \
        if (binding && binding->forward &&                                                     \
            dispatch_can_skip(op, type,                                                        \
                              volume_from(SOLVER_##signature,                                  \
                                          &(struct lapack){LISTED(BY_NAME, letter, signature), \
                                                           .ilp64 = binding->ilp64})))         \
            ((__typeof__(&(name)))binding->forward)(LISTED(ARGUMENT, letter, signature));      \
        else                                                                                   \
            run_general(&name##symbol, caller,                                                 \
                        (void *[MAX_LAPACK_ARGUMENTS]){LISTED(ARGUMENT, letter, signature)});  \
    }

#define SPELLING(letter, type, alpha_type, beta_type, routine, op, signature, prefix, suffix) \
    EXPORT(prefix##letter##routine##_##suffix, letter, type, op, signature, #prefix, #suffix)
#define SPELLINGS(...) DECORATIONS(SPELLING, __VA_ARGS__)
#define EXPORT_SOLVER(routine, op, signature, family, types) \
    types(SPELLINGS, routine, op, signature)

SOLVERS(EXPORT_SOLVER)
