#include "core/call/flop_count.h"

/* Counted in elements and their operations. A is `most` by `least`, or the other way round. */
struct sizes {
    double most, least, k, cube, area;
};

static double qr_flops(struct sizes s) {
    return 2 * s.least * s.least * (s.most - s.least / 3);
}

/* Of the longer singular vectors. */
static double vector_count(const struct call *call, struct sizes s) {
    struct svd_jobs jobs = call->lapack ? lapack_svd_jobs(call) : (struct svd_jobs){0};
    return (call->m >= call->n ? jobs.u : jobs.vt) == 'A' ? s.most : s.least;
}

static struct flop_count for_svd(const struct call *call, struct sizes s) {
    double vectors = call->wants_vectors ? vector_count(call, s) : 0;
    return (struct flop_count){{[STAGE_QR] = 2 * s.least * s.least * (s.most - s.least),
                                [STAGE_BIDIAGONAL] = 8 * s.cube / 3,
                                [STAGE_PRODUCTS] = vectors * s.least * (4 * s.most + 3 * s.least)},
                               s.area,
                               vectors * s.most + (vectors > 0) * s.least * s.least};
}

static struct flop_count for_eigenproblem(const struct call *call, struct sizes s) {
    /* A few of the vectors cost the CPU little. */
    bool is_subset = call->lapack && call->lapack->at[ARG_range] && !lapack_reports_support(call);
    double general = call_solver(call) == SOLVER_sygvd, vectors = call->wants_vectors && !is_subset;
    return (struct flop_count){{[STAGE_CHOLESKY] = general * s.cube / 3,
                                [STAGE_SUBSTITUTION] = general * (1 + vectors) * s.cube,
                                [STAGE_TRIDIAGONAL] = 4 * s.cube / 3,
                                [STAGE_PRODUCTS] = vectors * 10 * s.cube / 3},
                               (1 + general) * s.area / 2,
                               (vectors + general / 2) * s.area};
}

static struct flop_count for_factorisation(enum stage stage, double flops, double elements) {
    struct flop_count flop_count = {.bytes_in = elements, .bytes_out = elements};
    flop_count.flops[stage] = flops;
    return flop_count;
}

static struct flop_count without_right_hand_sides(const struct call *call, struct sizes s) {
    switch (call_solver(call)) {
    case SOLVER_getrf:
    case SOLVER_gesv:
        return for_factorisation(STAGE_LU, qr_flops(s) / 2, s.area);
    case SOLVER_potrf:
    case SOLVER_posv:
        return for_factorisation(STAGE_CHOLESKY, s.cube / 3, s.area / 2);
    case SOLVER_sytrf:
    case SOLVER_sysv:
        return for_factorisation(STAGE_INDEFINITE, s.cube / 3, s.area / 2);
    case SOLVER_getri:
        return for_factorisation(STAGE_INVERSE, 4 * s.cube / 3, s.area);
    case SOLVER_potri:
        return for_factorisation(STAGE_INVERSE, 2 * s.cube / 3, s.area / 2);
    case SOLVER_geqrf:
    case SOLVER_gels:
        return for_factorisation(STAGE_QR, qr_flops(s), s.area);
    case SOLVER_orgqr:
        return for_factorisation(
            STAGE_PRODUCTS, s.k * (4 * s.area - 2 * (s.most + s.least) * s.k + 4 * s.k * s.k / 3),
            s.area);
    case SOLVER_getrs:
        return (struct flop_count){.bytes_in = s.area};
    case SOLVER_potrs:
    case SOLVER_trtrs:
        return (struct flop_count){.bytes_in = s.area / 2};
    case SOLVER_gelsd:
    case SOLVER_gesdd:
    case SOLVER_gesvd:
        return for_svd(call, s);
    case SOLVER_syev:
    case SOLVER_syevd:
    case SOLVER_syevr:
    case SOLVER_sygvd:
        return for_eigenproblem(call, s);
    case SOLVER_COUNT: /* no default, so that the compiler asks for a new solver's stages */
        break;
    }
    return (struct flop_count){0};
}

struct flop_count flop_count_of(const struct call *call) {
    double most = (double)max64(call->m, call->n), least = (double)min64(call->m, call->n);
    struct sizes s = {most, least, (double)call->k, least * least * least, most * least};
    struct flop_count flop_count = without_right_hand_sides(call, s);
    if (lapack_takes(call, ARG_nrhs)) {
        double passes = call->op == OP_TRTRS ? 1 : lapack_takes(call, ARG_m) ? 4 : 2;
        flop_count.flops[STAGE_SUBSTITUTION] = passes * s.area * s.k;
        flop_count.bytes_in += most * s.k;
        flop_count.bytes_out += most * s.k;
    }
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        flop_count.flops[stage] *= element_is_complex(call->type) ? 4 : 1;
    flop_count.bytes_in *= (double)element_size(call->type);
    flop_count.bytes_out *= (double)element_size(call->type);
    return flop_count;
}
