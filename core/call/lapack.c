#include "core/call/lapack.h"

char lapack_option(const struct lapack *lapack, enum argument name) {
    return (char)(lapack->at[name] ? fortran_option(lapack->at[name]) : 0);
}

double lapack_real(const struct call *call, enum argument name) {
    return call->lapack->at[name] ? real_at(call->type, call->lapack->at[name], 0) : 0;
}

enum solver call_solver(const struct call *call) {
#define SOLVER_OF(name, id, signature, ...) [id] = SOLVER_##signature,
    static const enum solver solvers[] = {SOLVERS(SOLVER_OF)};
    return solvers[call->op];
}

size_t lapack_order(const struct call *call, enum argument order[MAX_LAPACK_ARGUMENTS]) {
#define COMPLEX_ONLY(name) -ARG_##name,
#define ORDER_OF(name) {LAPACK_##name(ARGUMENT_ENUMERATOR, ARGUMENT_ENUMERATOR, COMPLEX_ONLY)},
    static const int16_t orders[SOLVER_COUNT][MAX_LAPACK_ARGUMENTS] = {LAPACK_SIGNATURES(ORDER_OF)};
    size_t count = 0;
    for (const int16_t *name = orders[call_solver(call)]; *name; name++)
        if (*name > 0 || element_is_complex(call->type))
            order[count++] = (enum argument)max64(*name, -*name);
    return count;
}

bool lapack_takes(const struct call *call, enum argument name) {
    enum argument order[MAX_LAPACK_ARGUMENTS];
    bool takes = false;
    for (size_t i = lapack_order(call, order); i-- > 0;)
        takes |= order[i] == name;
    return takes;
}

struct svd_jobs lapack_svd_jobs(const struct call *call) {
    char job = lapack_option(call->lapack, ARG_jobz);
    if (call->op == OP_GESVD)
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
    call->wants_vectors = jobs.u && (jobs.u != 'N' || jobs.vt != 'N');
}

static const char *allowed_letters(const struct call *call, enum argument name) {
    static const char *const letters[] = {
        [ARG_uplo] = "LU",   [ARG_trans] = "NTC",  [ARG_diag] = "NU",  [ARG_jobz] = "NV",
        [ARG_jobu] = "ASON", [ARG_jobvt] = "ASON", [ARG_range] = "AVI"};
    if (name == ARG_trans && call->op == OP_GELS)
        return element_is_complex(call->type) ? "NC" : "NT";
    if (name == ARG_jobvt && lapack_option(call->lapack, ARG_jobu) == 'O')
        return "ASN";
    return letters[call->op == OP_GESDD ? ARG_jobu : name];
}

static struct span allowed_integers(const struct call *call, enum argument name) {
    struct svd_jobs jobs = lapack_svd_jobs(call);
    int64_t least = 0, most = INT64_MAX - 1;
    if (name == ARG_itype)
        least = 1, most = 3;
    else if (name == ARG_n && call_solver(call) == SOLVER_orgqr)
        most = min64(call->m, most);
    else if (name == ARG_k)
        most = call->n;
    else if (name == ARG_lda || (name == ARG_ldu && jobs.u != 'N' && jobs.u != 'O'))
        least = call->m;
    else if (name == ARG_ldb)
        least = max64(call->m, call->n);
    else if (name == ARG_ldvt && jobs.vt != 'N' && jobs.vt != 'O')
        least = jobs.vt == 'A' ? call->n : min64(call->m, call->n);
    else if (name == ARG_il)
        least = 1, most = max64(call->n, 1);
    else if (name == ARG_iu)
        least = min64(call->n, lapack_integer(call->lapack, ARG_il)), most = call->n;
    return span_between(max64(least, argument_is_leading_dimension(name)), most + 1);
}

static bool is_valid(const struct call *call, enum argument name) {
    char range = lapack_option(call->lapack, ARG_range);
    if (argument_is_option(name))
        return option_is_among(lapack_option(call->lapack, name), allowed_letters(call, name));
    if (name == ARG_vu && range == 'V')
        return lapack_real(call, ARG_vu) > lapack_real(call, ARG_vl);
    if (!argument_is_size(name) && !(range == 'I' && (name == ARG_il || name == ARG_iu)))
        return true;
    struct span allowed = allowed_integers(call, name);
    int64_t value = lapack_integer(call->lapack, name);
    return value >= allowed.start && value < span_end(allowed);
}

int lapack_invalid_argument(const struct call *call) {
    enum argument order[MAX_LAPACK_ARGUMENTS];
    for (size_t i = 0, count = lapack_order(call, order); i < count; i++)
        if (!is_valid(call, order[i]))
            return (int)i + 1;
    return 0;
}

bool lapack_reports_support(const struct call *call) {
    char range = lapack_option(call->lapack, ARG_range);
    return call->wants_vectors &&
           (range == 'A' || (range == 'I' && lapack_integer(call->lapack, ARG_il) == 1 &&
                             lapack_integer(call->lapack, ARG_iu) == call->n));
}
