#include "shim/cpu/lapack.h"

#include <stdlib.h>
#include <string.h>

#include "core/call/check.h"
#include "core/call/sample_call.h"
#include "core/os/warn.h"

static _Thread_local bool is_asking;

#define FIVE(a, i) (a)[i], (a)[(i) + 1], (a)[(i) + 2], (a)[(i) + 3], (a)[(i) + 4]
#define TEN(a, i) FIVE(a, i), FIVE(a, (i) + 5)
#define TEN_ADDRESSES void *, void *, void *, void *, void *, void *, void *, void *, void *, void *

void cpu_lapack_invoke(void *routine, void *const arguments[MAX_LAPACK_ARGUMENTS]) {
    _Static_assert(MAX_LAPACK_ARGUMENTS == 40, "all are passed");
    void (*typed)(TEN_ADDRESSES, TEN_ADDRESSES, TEN_ADDRESSES, TEN_ADDRESSES) = routine;
    typed(TEN(arguments, 0), TEN(arguments, 10), TEN(arguments, 20), TEN(arguments, 30));
}

static void invoke_with(void *routine, const struct call *call, const struct lapack *lapack) {
    enum argument order[MAX_LAPACK_ARGUMENTS];
    void *arguments[MAX_LAPACK_ARGUMENTS];
    size_t count = lapack_order(call, order);
    for (size_t i = 0; i < MAX_LAPACK_ARGUMENTS; i++)
        arguments[i] = i < count ? lapack->at[order[i]] : (void *)1; /* each option's length */
    cpu_lapack_invoke(routine, arguments);
}

/* An empty call writes 0 to `info`, and the number of bytes that change gives the integer width. */
void cpu_lapack_adopt(struct cpu_library *library, void *routine, enum operation op,
                      enum element type) {
    static _Thread_local const void *probing; /* a dispatcher may pass the empty call back to us */
    library->solver = routine;
    if (!library->width_is_guess || routine == probing)
        return;
    struct sample_call empty;
    sample_call_describe(&empty, &(struct call){.op = op, .type = type});
    empty.scalars[ARG_info] = empty.scalars[ARG_lwork] = -1;
    bool was_asking = is_asking;
    const void *was_probing = probing;
    is_asking = true;
    probing = routine;
    invoke_with(routine, &empty.call, &empty.arguments);
    probing = was_probing;
    is_asking = was_asking;
    library->ilp64 = empty.scalars[ARG_info] == 0;
}

/*
 * Returns how many of an argument's integers must be copied to and from the library. In a workspace
 * query, gesdd does not write iwork(1), so the caller may have passed no array.
 */
static int64_t integers_in(const struct call *call, enum argument name, bool computes) {
    if (name == ARG_pivots)
        return computes ? min64(call->m, call->n) : 0;
    if (name == ARG_columns || name == ARG_failures)
        return computes && (name == ARG_columns || call->wants_vectors) ? call->n : 0;
    if (name == ARG_bwork)
        return 0;
    if (name == ARG_support)
        return computes && lapack_wants_all_vectors(call) ? 2 * call->n : 0;
    return call->lapack->at[name] && (name != ARG_iwork || computes || call->op != OP_gesdd);
}

static int64_t capacity_for(const struct call *call, enum argument name, bool computes) {
    if (name == ARG_iwork && computes)
        return max64(workspace_documented(call).iwork, lapack_integer(call->lapack, ARG_liwork));
    bool is_per_eigenvalue = name == ARG_support || name == ARG_failures || name == ARG_bwork;
    return is_per_eigenvalue && computes ? 2 * call->n : integers_in(call, name, computes);
}

static void copy_integers(const struct lapack *from, const struct lapack *to, enum argument name,
                          int64_t count) {
    for (int64_t i = 0; i < count; i++)
        lapack_store(to, name, i, lapack_element(from, name, i));
}

/* A workspace length that overflows 32 bits is clamped. A size that is too large is refused. */
static bool convert_argument(const struct call *call, struct lapack *converted, enum argument name,
                             bool computes) {
    bool is_scalar_input =
        argument_kind(name) != KIND_INTEGER_ARRAY && lapack_intent(call, name) == INTENT_IN;
    int64_t size = is_scalar_input ? lapack_integer(call->lapack, name) : 0;
    converted->at[name] = calloc((size_t)capacity_for(call, name, computes) + 1, sizeof(int64_t));
    if (!converted->at[name])
        return false;
    copy_integers(call->lapack, converted, name, integers_in(call, name, computes));
    if (size != (int32_t)size)
        lapack_store(converted, name, 0, size < 0 ? INT32_MIN : INT32_MAX);
    return size <= INT32_MAX || argument_kind(name) != KIND_SIZE;
}

static bool run_converted(const struct cpu_library *library, const struct call *call) {
    bool computes = !call_invalid_argument(call) && !workspace_is_queried(call), fits = true;
    struct lapack converted = *call->lapack;
    converted.ilp64 = library->ilp64;
    for (enum argument name = 0; name < ARG_COUNT; name++)
        if (argument_is_integer(name) && converted.at[name])
            fits &= convert_argument(call, &converted, name, computes);
    if (fits)
        invoke_with(library->solver, call, &converted);
    for (enum argument name = 0; name < ARG_COUNT; name++) {
        if (!argument_is_integer(name) || !converted.at[name])
            continue;
        if (fits && lapack_intent(call, name) != INTENT_IN)
            copy_integers(&converted, call->lapack, name, integers_in(call, name, computes));
        free(converted.at[name]);
    }
    return fits;
}

/* Returns NULL, or why it did not run. */
static const char *try_to_run(const struct cpu_library *library, const struct call *call) {
    if (!library->solver)
        return "no CPU library has it; install OpenBLAS or set cpu_blas";
    if (library->ilp64 == call->lapack->ilp64)
        invoke_with(library->solver, call, call->lapack);
    else if (!run_converted(library, call))
        return "it is too large for the CPU library's integers, or for the memory";
    return NULL;
}

void cpu_lapack_run(const struct cpu_library *library, const struct call *call) {
    const char *problem = try_to_run(library, call);
    if (!problem)
        return;
    warn_user("%c%s was not done: %s", element_letter(call->type), operation_name(call->op),
              problem);
    lapack_store(call->lapack, ARG_info, 0, -1);
}

/* If the library's answer overflowed or is missing, the documented minimum decides alone. */
static int64_t length_from(double answer) {
    return answer >= 1 && answer < 0x1p62 ? (int64_t)answer : INT64_MAX;
}

bool cpu_lapack_ask(const struct cpu_library *library, const struct call *call,
                    struct workspace_answer *answer) {
    *answer = (struct workspace_answer){0};
    if (!call->lapack->at[ARG_lwork])
        return true;
    int64_t minus_one = -1, ignored = 0;
    struct lapack arguments = *call->lapack;
    void *const replacements[ARG_COUNT] = {
        [ARG_work] = &answer->work, [ARG_rwork] = &answer->rwork, [ARG_iwork] = &answer->iwork,
        [ARG_lwork] = &minus_one,   [ARG_lrwork] = &minus_one,    [ARG_liwork] = &minus_one,
        [ARG_info] = &ignored};
    for (enum argument name = 0; name < ARG_COUNT; name++)
        if (replacements[name] && arguments.at[name])
            arguments.at[name] = replacements[name];
    struct call query = *call;
    query.lapack = &arguments;
    is_asking = true;
    try_to_run(library, &query);
    is_asking = false;
    return workspace_suffices(
        call, (struct workspace){length_from(real_at(call->type, &answer->work, 0)),
                                 length_from(real_at(call->type, &answer->rwork, 0)),
                                 length_from((double)answer->iwork)});
}

bool cpu_lapack_is_asking(void) {
    return is_asking;
}

void cpu_lapack_conclude(const struct call *call, const struct workspace_answer *answer) {
    void *const *at = call->lapack->at;
    if (!scalar_is_zero(call->type, answer->work))
        memcpy(at[ARG_work], &answer->work, element_size(call->type));
    if (!scalar_is_zero(call->type, answer->rwork))
        memcpy(at[ARG_rwork], &answer->rwork, element_size(element_real_part(call->type)));
    if (answer->iwork)
        lapack_store(call->lapack, ARG_iwork, 0, answer->iwork);
    lapack_store(call->lapack, ARG_info, 0, 0);
}
