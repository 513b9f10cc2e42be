#include "policy/density.h"

#include "core/util/scan.h"

enum {
    MAX_COLUMNS = 32,
    MIN_COLUMNS = 4,
    COLUMNS_PER_SAMPLE = 64,
    SCAN_LENGTH = 512, /* elements scanned between checks of the limit */
    SLACK = 16,        /* nonzeros allowed over the limit, for sampling error */
};

#define MIN_AUTO_BYTES (8 * MIB) /* a smaller operand's upload is cheaper than compressing it */
#define MAX_AUTO_DENSITY 0.02

struct tally {
    int64_t nonzeros, clustered;
};

static void tally_column(const struct call *call, enum operand operand, int64_t col,
                         int64_t max_nonzeros, struct tally *tally) {
    struct span rows = sparse_rows_read(call, operand, col);
    for (int64_t i = 0; i < rows.count && tally->nonzeros <= max_nonzeros; i += SCAN_LENGTH) {
        struct span run = span_slice(rows, i, SCAN_LENGTH);
        int32_t positions[SCAN_LENGTH];
        size_t found = elements_find_nonzeros(
            call->type, matrix_at(call->matrices[operand], call->type, run.start, col),
            (size_t)run.count, positions, SCAN_LENGTH);
        tally->nonzeros += (int64_t)found;
        for (size_t j = 1; j < found; j++)
            tally->clustered += positions[j] == positions[j - 1] + 1;
    }
}

/*
 * Samples whole columns, so that bands and blocks are counted fairly. It takes one from each of
 * several equal intervals, at a pseudo-random offset, so that a periodic pattern cannot mislead it.
 */
static struct sparsity sample(const struct call *call, enum operand operand, double limit) {
    struct rect rect = call_operand_rect(call, operand);
    int64_t count = min64(clamp64(rect.cols.count / COLUMNS_PER_SAMPLE, MIN_COLUMNS, MAX_COLUMNS),
                          rect.cols.count);
    int64_t interval = rect.cols.count / count, elements = count * rect.rows.count;
    int64_t max_nonzeros = (int64_t)(limit * (double)elements) + SLACK;
    struct tally tally = {0, 0};
    for (int64_t i = 0; i < count && tally.nonzeros <= max_nonzeros; i++)
        tally_column(call, operand, i * interval + (i * 2654435761 >> 8) % interval, max_nonzeros,
                     &tally);
    return (struct sparsity){.found = tally.nonzeros <= max_nonzeros,
                             .operand = operand,
                             .density = (double)tally.nonzeros / (double)elements,
                             .clustered =
                                 (double)tally.clustered / (double)max64(tally.nonzeros, 1)};
}

/* The longest run of nonzeros beside the diagonal is a lower bound on the dependency chain. */
static int64_t chain_lower_bound(const struct call *call) {
    int64_t longest = 1, run = 1, below = call->uplo == 'L';
    for (int64_t i = 0; i + 1 < call->k; i++) {
        const void *element =
            matrix_at(call->matrices[OPERAND_A], call->type, i + below, i + !below);
        run = elements_find_nonzeros(call->type, element, 1, NULL, 0) ? run + 1 : 1;
        longest = max64(longest, run);
    }
    return longest;
}

struct sparsity density_sample(const struct settings *settings, const struct call *call) {
    const struct value *setting = settings_value(settings, KEY_SPARSE_MAX_DENSITY, call);
    double limit = (double)setting->millionths / MILLION;
    struct sparsity best = {0};
    /* cuSPARSE may sum in any order, and zero times a non-finite alpha is not zero. */
    if ((call->op != OP_GEMM && call->op != OP_TRSM) || (setting->is_set && limit == 0) ||
        settings_value(settings, KEY_REPRODUCIBLE, call)->is_set ||
        !elements_are_finite(call->type, &call->alpha, element_size(call->type)))
        return best;

    for (enum operand operand = OPERAND_A; operand <= (call->op == OP_GEMM ? OPERAND_B : OPERAND_A);
         operand++) {
        if (!setting->is_set && rect_area(call_operand_rect(call, operand)) <
                                    MIN_AUTO_BYTES / (int64_t)element_size(call->type))
            continue;
        struct sparsity found =
            sample(call, operand, setting->is_set ? 2 * limit : MAX_AUTO_DENSITY);
        if (found.found && (!best.found || found.density < best.density))
            best = found;
    }
    best.limit = limit;
    best.chain = best.found && call->op == OP_TRSM ? chain_lower_bound(call) : 0;
    return best;
}
