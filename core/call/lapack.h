/* A LAPACK call's arguments, by name. They stay where the caller has them. */
#pragma once

#include "core/call/call.h"
#include "core/call/lapack_signatures.h"

#define ARGUMENT_ENUMERATOR(name) ARG_##name,
#define SOLVER_ENUMERATOR(name) SOLVER_##name,

/* In groups, which the functions below tell apart. */
enum argument { ARG_NONE, LAPACK_ARGUMENTS(ARGUMENT_ENUMERATOR) ARG_COUNT };

/* What a routine does, whether it is named for real or for complex types. */
enum solver { LAPACK_SIGNATURES(SOLVER_ENUMERATOR) SOLVER_COUNT };

enum { MAX_LAPACK_ARGUMENTS = 26 }; /* heevr, with its hidden lengths */

struct lapack {
    void *at[ARG_COUNT]; /* NULL for what the routine does not take */
    bool ilp64;          /* its integers have 64 bits */
};

static inline bool argument_is_option(enum argument name) {
    return name >= ARG_uplo && name <= ARG_range;
}

static inline bool argument_is_integer(enum argument name) {
    return name >= ARG_itype && name <= ARG_iwork;
}

static inline bool argument_is_leading_dimension(enum argument name) {
    return name >= ARG_lda && name <= ARG_ldvt;
}

/* An integer that every call must have within some range. */
static inline bool argument_is_size(enum argument name) {
    return name >= ARG_itype && name <= ARG_ldvt;
}

/* An integer that the routine only reads, and that is no array. */
static inline bool argument_is_given_integer(enum argument name) {
    return name >= ARG_itype && name <= ARG_liwork;
}

static inline int64_t lapack_element(const struct lapack *lapack, enum argument name,
                                     int64_t index) {
    return lapack->ilp64 ? ((const int64_t *)lapack->at[name])[index]
                         : ((const int32_t *)lapack->at[name])[index];
}

static inline void lapack_store(const struct lapack *lapack, enum argument name, int64_t index,
                                int64_t value) {
    if (lapack->ilp64)
        ((int64_t *)lapack->at[name])[index] = value;
    else
        ((int32_t *)lapack->at[name])[index] = (int32_t)value;
}

/* These three give 0 for an argument that is not there. An option comes in capitals. */
static inline int64_t lapack_integer(const struct lapack *lapack, enum argument name) {
    return lapack->at[name] ? lapack_element(lapack, name, 0) : 0;
}

char lapack_option(const struct lapack *lapack, enum argument name);
double lapack_real(const struct call *call, enum argument name);

/* It only applies a factorisation that it is given. */
static inline bool solver_substitutes(enum solver solver) {
    return solver == SOLVER_getrs || solver == SOLVER_potrs || solver == SOLVER_trtrs;
}

static inline int64_t solver_volume(enum solver solver, int64_t m, int64_t n, int64_t k) {
    return volume_of(m, n, solver_substitutes(solver) ? k : max64(min64(m, n), k));
}

enum solver call_solver(const struct call *call);

static inline bool call_substitutes(const struct call *call) {
    return call_is_lapack(call) && solver_substitutes(call_solver(call));
}

/* The routine's arguments in order, without the lengths. Returns how many. */
size_t lapack_order(const struct call *call, enum argument order[MAX_LAPACK_ARGUMENTS]);
bool lapack_takes(const struct call *call, enum argument name);

/* Fills in the rest of a call whose operation and type are set. It keeps pointing to `lapack`. */
void lapack_describe(struct call *call, const struct lapack *lapack);

/* As gesvd's JOBU and JOBVT, also for gesdd. */
struct svd_jobs {
    char u, vt;
};

struct svd_jobs lapack_svd_jobs(const struct call *call);

/* As call_invalid_argument. It leaves out the sizes of workspaces. */
int lapack_invalid_argument(const struct call *call);

/* syevr reports the vectors' support only when it finds them all. */
bool lapack_reports_support(const struct call *call);
