#include "core/call/workspace.h"

enum { SMALL_SUBPROBLEM = 25 }; /* SMLSIZ, where divide and conquer stops dividing */

bool workspace_is_queried(const struct call *call) {
    bool queried = false;
    for (enum argument name = ARG_lwork; name <= ARG_liwork; name++)
        queried |= lapack_integer(call->lapack, name) == -1;
    return queried;
}

static struct workspace for_gelsd(bool is_complex, int64_t least, int64_t most, int64_t sides) {
    int64_t levels = 1, leaf = SMALL_SUBPROBLEM + 1;
    while (leaf << levels <= least)
        levels++;
    levels -= 2 * least <= leaf;
    int64_t for_tree = least * (9 + 2 * SMALL_SUBPROBLEM + 8 * levels) + leaf * leaf;
    int64_t rest = max64(most, least * sides + (is_complex ? 0 : for_tree));
    return (struct workspace){(is_complex ? 2 : 3) * least + rest, 0, least * (3 * levels + 11)};
}

static struct workspace for_syevd(bool is_complex, bool vectors, int64_t n) {
    if (n <= 1)
        return (struct workspace){1, 1, 1};
    if (!vectors)
        return (struct workspace){(is_complex ? n : 2 * n) + 1, n, 1};
    return (struct workspace){is_complex ? n * (n + 2) : 1 + n * (2 * n + 6), 1 + n * (2 * n + 5),
                              3 + 5 * n};
}

static int64_t for_gesdd(bool is_complex, char job, int64_t least, int64_t most) {
    int64_t square = least * least;
    if (job == 'N')
        return is_complex ? 2 * least + most : 3 * least + max64(most, 7 * least);
    if (job == 'O')
        return is_complex ? 2 * square + 2 * least + most
                          : 3 * least + max64(most, 5 * square + 4 * least);
    return (is_complex ? square + 2 * least : 4 * square + 6 * least) + (job == 'S' ? least : most);
}

struct workspace workspace_documented(const struct call *call) {
    const int64_t beyond_any_memory = (int64_t)1 << 29; /* keeps the squares from overflowing */
    int64_t least = min64(min64(call->m, call->n), beyond_any_memory),
            most = max64(call->m, call->n);
    bool is_complex = element_is_complex(call->type);
    switch (call_solver(call)) {
    case SOLVER_getri:
    case SOLVER_geqrf:
    case SOLVER_orgqr:
        return (struct workspace){.work = call->n};
    case SOLVER_gels:
        return (struct workspace){.work = least + max64(least, call->k)};
    case SOLVER_gelsd:
        return for_gelsd(is_complex, least, most, call->k);
    case SOLVER_syev:
        return (struct workspace){.work = (is_complex ? 2 : 3) * least - 1};
    case SOLVER_syevd:
    case SOLVER_sygvd:
        return for_syevd(is_complex, call->wants_vectors, least);
    case SOLVER_syevr:
        return (struct workspace){(is_complex ? 2 : 26) * least, 24 * least, 10 * least};
    case SOLVER_gesdd:
        return (struct workspace){
            for_gesdd(is_complex, lapack_option(call->lapack, ARG_jobz), least, most), 0,
            8 * least};
    case SOLVER_gesvd:
        return (struct workspace){.work = is_complex ? 2 * least + most
                                                     : max64(3 * least + most, 5 * least)};
    default:
        return (struct workspace){.work = 1};
    }
}

static bool covers(const struct call *call, enum argument length, int64_t documented,
                   int64_t asked) {
    return !call->lapack->at[length] ||
           lapack_integer(call->lapack, length) >= max64(min64(documented, asked), 1);
}

bool workspace_suffices(const struct call *call, struct workspace asked) {
    struct workspace documented = workspace_documented(call);
    return covers(call, ARG_lwork, documented.work, asked.work) &&
           covers(call, ARG_lrwork, documented.rwork, asked.rwork) &&
           covers(call, ARG_liwork, documented.iwork, asked.iwork);
}
