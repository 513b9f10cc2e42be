#include "core/call/lapack.h"

char lapack_option(const struct lapack *lapack, enum argument name) {
    return (char)(lapack->at[name] ? fortran_option(lapack->at[name]) : 0);
}

double lapack_real(const struct call *call, enum argument name) {
    return call->lapack->at[name] ? real_at(call->type, call->lapack->at[name], 0) : 0;
}

enum types { FOR_REAL = 1, FOR_COMPLEX, FOR_ALL };

struct parameter {
    uint8_t name, intent, types;
    char letters[5];
};

#define PARAMETER(types, form, name, intent, letters) {ARG_##name, intent, types, letters},
#define PARAMETER_A(...) PARAMETER(__VA_ARGS__) PARAMETER_B
#define PARAMETER_B(...) PARAMETER(__VA_ARGS__) PARAMETER_A
#define PARAMETER_A_END
#define PARAMETER_B_END

/* The list ends with ARG_NONE, and holds the parameters of both real and complex types. */
static const struct parameter *parameters_of(const struct call *call) {
#define ROW(name, id, recipe, family, types, arguments, ...) {EACH_ARGUMENT(PARAMETER, arguments)},
    static const struct parameter table[][MAX_LAPACK_ARGUMENTS] = {LAPACK_ROUTINES(ROW)};
    return table[(int)call->op - BLAS_OPERATION_COUNT];
}

static bool is_for_type(const struct parameter *parameter, enum element type) {
    return parameter->types & (element_is_complex(type) ? FOR_COMPLEX : FOR_REAL);
}

static const struct parameter *parameter_named(const struct call *call, enum argument name) {
    const struct parameter *parameter = parameters_of(call);
    while (parameter->name && !(parameter->name == name && is_for_type(parameter, call->type)))
        parameter++;
    return parameter;
}

size_t lapack_order(const struct call *call, enum argument order[MAX_LAPACK_ARGUMENTS]) {
    size_t count = 0;
    for (const struct parameter *parameter = parameters_of(call); parameter->name; parameter++)
        if (is_for_type(parameter, call->type))
            order[count++] = parameter->name;
    return count;
}

enum intent lapack_intent(const struct call *call, enum argument name) {
    return parameter_named(call, name)->intent;
}

const char *lapack_letters(const struct call *call, enum argument name) {
    return parameter_named(call, name)->letters;
}

bool call_substitutes(const struct call *call) {
    return call_is_lapack(call) && lapack_intent(call, ARG_a) == INTENT_IN &&
           lapack_takes(call, ARG_nrhs);
}

struct svd_jobs lapack_svd_jobs(const struct call *call) {
    char job = lapack_option(call->lapack, ARG_jobz);
    if (call->lapack->at[ARG_jobu])
        return (struct svd_jobs){lapack_option(call->lapack, ARG_jobu),
                                 lapack_option(call->lapack, ARG_jobvt)};
    if (job != 'O')
        return (struct svd_jobs){job, job};
    return call->m >= call->n ? (struct svd_jobs){'O', 'S'} : (struct svd_jobs){'S', 'O'};
}

void lapack_describe(struct call *call, const struct lapack *lapack) {
    call->lapack = lapack;
    call->uplo = lapack_option(lapack, ARG_uplo);
    call->trans_a = lapack_option(lapack, ARG_trans);
    call->side = lapack_option(lapack, ARG_side);
    call->diag = lapack_option(lapack, ARG_diag);
    call->n = lapack_integer(lapack, ARG_n);
    call->m = lapack->at[ARG_m] ? lapack_integer(lapack, ARG_m) : call->n;
    call->k = lapack->at[ARG_nrhs] ? lapack_integer(lapack, ARG_nrhs)
              : lapack->at[ARG_k]  ? lapack_integer(lapack, ARG_k)
                                   : min64(call->m, call->n);
    call->alpha = scalar_of(call->type, 1);
    call->matrices[OPERAND_A] = (struct matrix){lapack->at[ARG_a], lapack_integer(lapack, ARG_lda)};
    call->matrices[OPERAND_C] = (struct matrix){lapack->at[ARG_b], lapack_integer(lapack, ARG_ldb)};
    struct svd_jobs jobs = lapack_svd_jobs(call);
    call->wants_vectors =
        (jobs.u && (jobs.u != 'N' || jobs.vt != 'N')) || lapack_option(lapack, ARG_jobvl) == 'V';
}

bool lapack_wants_all_vectors(const struct call *call) {
    char range = lapack_option(call->lapack, ARG_range);
    return call->wants_vectors &&
           (range == 'A' || (range == 'I' && lapack_integer(call->lapack, ARG_il) == 1 &&
                             lapack_integer(call->lapack, ARG_iu) == call->n));
}
