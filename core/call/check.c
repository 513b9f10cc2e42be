#include "core/call/check.h"

#include "core/call/lapack.h"

/* A complex rank-k update is either symmetric or Hermitian, and allows only its own transpose. */
static const char *allowed_transposes(const struct call *call) {
    if (call_family(call) != FAMILY_TRIANGULAR || call_has_trans_b(call) ||
        !element_is_complex(call->type))
        return "NTC";
    return call_is_hermitian(call) ? "NC" : "NT";
}

static bool has_valid_stride(const struct call *call, enum operand operand) {
    if (call_family(call) == FAMILY_VECTOR && operand != OPERAND_A)
        return call->matrices[operand].ld != 0;
    return call->matrices[operand].ld >= max64(call_operand_rect(call, operand).rows.count, 1);
}

static int first_false(const bool *valid, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!valid[i])
            return (int)i + 1;
    return 0;
}

#define ALLOWED_trans_a allowed_transposes(call)
#define ALLOWED_trans_b "NTC"
#define ALLOWED_side "LR"
#define ALLOWED_uplo "LU"
#define ALLOWED_diag "NU"

#define VALID_OPTION(name) option_is_among(call->name, ALLOWED_##name),
#define VALID_SIZE(name) call->name >= 0,
#define VALID_SCALAR(type, name) true,
#define VALID_MATRIX(name) true, has_valid_stride(call, OPERAND_##name),

#define DEFINE_CHECK(signature)                                  \
    static int check_##signature(const struct call *call) {      \
        const bool valid[] = {SIGNATURE_##signature(VALID, , )}; \
        return first_false(valid, COUNT_OF(valid));              \
    }
SIGNATURES(DEFINE_CHECK)

static bool is_between(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most;
}

/* The rules that hold for an argument of this name in every LAPACK routine. */
static bool obeys_common_rule(const struct call *call, enum argument name, struct svd_jobs jobs) {
    const struct lapack *lapack = call->lapack;
    if (argument_kind(name) == KIND_OPTION)
        return option_is_among(lapack_option(lapack, name), lapack_letters(call, name));
    char range = lapack_option(lapack, ARG_range);
    int64_t m = call->m, n = call->n,
            value = argument_kind(name) == KIND_SIZE ? lapack_integer(lapack, name) : 0;
    switch (name) {
    case ARG_itype:
        return is_between(value, 1, 3);
    case ARG_k:
        return is_between(value, 0, call->side == 'L' ? m : n);
    case ARG_lda:
        return value >= max64(call_operand_rect(call, OPERAND_A).rows.count, 1);
    case ARG_ldb:
        return value >= max64(call_operand_rect(call, OPERAND_C).rows.count, 1);
    case ARG_ldleft:
        return value >= max64(lapack_option(lapack, ARG_jobvl) == 'V' ? n : 1, 1);
    case ARG_ldu:
        return value >= max64(jobs.u == 'N' || jobs.u == 'O' ? 1 : m, 1);
    case ARG_ldvt:
        return value >= max64(jobs.vt == 'A' ? n : jobs.vt == 'S' ? min64(m, n) : 1, 1);
    case ARG_il:
        return range != 'I' || is_between(lapack_integer(lapack, ARG_il), 1, max64(n, 1));
    case ARG_iu:
        return range != 'I' || is_between(lapack_integer(lapack, ARG_iu),
                                          min64(n, lapack_integer(lapack, ARG_il)), n);
    case ARG_anorm:
        return !(lapack_real(call, ARG_anorm) < 0);
    case ARG_vu:
        return range != 'V' || lapack_real(call, ARG_vu) > lapack_real(call, ARG_vl);
    default:
        return value >= 0;
    }
}

/* The last column of lapack_table.h uses these macros. A RULE names the argument to blame. */
#define NO_RULE true
#define RULE(argument, condition) (name != ARG_##argument || (condition))

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one branch for each row of the table
static bool obeys_own_rule(const struct call *call, enum argument name, struct svd_jobs jobs) {
#define RULE_OF(routine, id, recipe, family, types, arguments, flops, workspace, rule) \
    if (call->op == (id))                                                              \
        return rule;
    LAPACK_ROUTINES(RULE_OF)
    return true;
}

static int check_lapack(const struct call *call) {
    enum argument order[MAX_LAPACK_ARGUMENTS];
    struct svd_jobs jobs = lapack_svd_jobs(call);
    for (size_t i = 0, count = lapack_order(call, order); i < count; i++)
        if (!obeys_common_rule(call, order[i], jobs) || !obeys_own_rule(call, order[i], jobs))
            return (int)i + 1;
    return 0;
}

int call_invalid_argument(const struct call *call) {
#define CHECK_OF(name, id, signature, ...) check_##signature,
    static int (*const checks[])(const struct call *) = {BLAS_ROUTINES(CHECK_OF)};
    return call_is_lapack(call) ? check_lapack(call) : checks[call->op](call);
}
