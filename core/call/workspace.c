#include "core/call/workspace.h"

enum { SMALL_SUBPROBLEM = 25 }; /* SMLSIZ, where divide and conquer stops dividing */

bool workspace_is_queried(const struct call *call) {
    const struct lapack *lapack = call->lapack;
    return lapack_integer(lapack, ARG_lwork) == -1 || lapack_integer(lapack, ARG_lrwork) == -1 ||
           lapack_integer(lapack, ARG_liwork) == -1;
}

/* The workspace expressions in lapack_table.h use the definitions below. */
struct sizes {
    int64_t least, most; /* the shorter and the longer edge of A */
    bool is_complex;
};

#define NO_WORKSPACE work(0)

static struct workspace work(int64_t length) {
    return (struct workspace){.work = length};
}

static struct workspace iwork(int64_t length) {
    return (struct workspace){.iwork = length};
}

static struct workspace for_gelsd(struct sizes s, int64_t sides) {
    int64_t levels = 1, leaf = SMALL_SUBPROBLEM + 1;
    while (leaf << levels <= s.least)
        levels++;
    levels -= 2 * s.least <= leaf;
    int64_t for_tree = s.least * (9 + 2 * SMALL_SUBPROBLEM + 8 * levels) + leaf * leaf;
    int64_t rest = max64(s.most, s.least * sides + (s.is_complex ? 0 : for_tree));
    return (struct workspace){(s.is_complex ? 2 : 3) * s.least + rest, 0,
                              s.least * (3 * levels + 11)};
}

static struct workspace for_gelss(struct sizes s, int64_t sides) {
    int64_t longest = max64(s.most, sides);
    return work(s.is_complex ? 2 * s.least + longest : 3 * s.least + max64(2 * s.least, longest));
}

static struct workspace for_gelsy(struct sizes s, int64_t n, int64_t sides) {
    int64_t for_qr = s.is_complex ? max64(2 * s.least, n + 1) : 3 * n + 1;
    return work(s.least + max64(for_qr, s.least + sides));
}

static struct workspace for_syev(struct sizes s) {
    return work((s.is_complex ? 2 : 3) * s.least - 1);
}

static struct workspace for_syevx(struct sizes s) {
    return (struct workspace){(s.is_complex ? 2 : 8) * s.least, 0, 5 * s.least};
}

static struct workspace for_syevd(struct sizes s, bool vectors) {
    int64_t n = s.least;
    if (n <= 1)
        return (struct workspace){1, 1, 1};
    if (!vectors)
        return (struct workspace){(s.is_complex ? n : 2 * n) + 1, n, 1};
    return (struct workspace){s.is_complex ? n * (n + 2) : 1 + n * (2 * n + 6), 1 + n * (2 * n + 5),
                              3 + 5 * n};
}

static struct workspace for_syevr(struct sizes s) {
    return (struct workspace){(s.is_complex ? 2 : 26) * s.least, 24 * s.least, 10 * s.least};
}

static struct workspace for_gesdd(struct sizes s, char job) {
    int64_t square = s.least * s.least, length;
    if (job == 'N')
        length = s.is_complex ? 2 * s.least + s.most : 3 * s.least + max64(s.most, 7 * s.least);
    else if (job == 'O')
        length = s.is_complex ? 2 * square + 2 * s.least + s.most
                              : 3 * s.least + max64(s.most, 5 * square + 4 * s.least);
    else
        length = (s.is_complex ? square + 2 * s.least : 4 * square + 6 * s.least) +
                 (job == 'S' ? s.least : s.most);
    return (struct workspace){length, 0, 8 * s.least};
}

static struct workspace for_gesvd(struct sizes s) {
    return work(s.is_complex ? 2 * s.least + s.most : max64(3 * s.least + s.most, 5 * s.least));
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one branch for each row of the table
struct workspace workspace_documented(const struct call *call) {
    const int64_t beyond_any_memory = (int64_t)1 << 29; /* keeps the squares from overflowing */
    struct sizes s = {min64(min64(call->m, call->n), beyond_any_memory), max64(call->m, call->n),
                      element_is_complex(call->type)};
#define WORKSPACE_OF(name, id, recipe, family, types, arguments, flops, workspace, ...) \
    if (call->op == (id))                                                               \
        return workspace;
    LAPACK_ROUTINES(WORKSPACE_OF)
    return NO_WORKSPACE;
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
