#include "shim/model/resident_time.h"

#include "core/call/flop_count.h"
#include "shim/plan/cached.h"
#include "shim/plan/schedules.h"

enum { PANEL_OF_CHAIN = 512, FLOPS_PER_TERM = 8 };

/* Converting to CSR is the host's work, so its rates are in no GPU's profile. */
#define SCAN_SPEED 1.4 /* times the host's copy rate, since it only reads */
/* These are for each nonzero. A transpose scatters unclustered nonzeros all over the result. */
#define SECONDS_TO_ARRANGE 28e-9
#define SECONDS_TO_SCATTER 18e-9

static double panel_count(const struct call *call, struct cached_input cached, int64_t tile) {
    return larger((double)cached_sides(call, cached.operand) /
                      (double)cached_panel_width(call, cached, tile),
                  1);
}

static double with_copies(const struct call *call, enum operand cached,
                          const struct machine *machine, double kernels, double panels) {
    double down = (double)call_output_bytes(call), up = call_reads_output(call) ? down : 0;
    if (!call_is_in_place(call))
        up += (double)call_operand_bytes(call, cached == OPERAND_A ? OPERAND_B : OPERAND_A);
    double copies = larger(larger(up, down) / machine->cards[0].link, (up + down) / machine->host);
    return overlapped(copies, kernels, panels) + copies / panels;
}

double resident_dense_seconds(const struct call *call, enum operand operand,
                              const struct machine *machine) {
    double panels =
        panel_count(call, (struct cached_input){.form = CACHED_DENSE, .operand = operand}, 0);
    double kernels =
        larger(call_flops(call) / machine->cards[0].flops,
               (double)call_operand_bytes(call, operand) / machine->profile->memory_bandwidth);
    if (call_is_in_place(call))
        kernels += panels * (double)call->k *
                   (cached_sides(call, operand) <= MAX_SINGLE_SOLVES
                        ? machine->profile->per_unknown
                        : machine->profile->per_unknown_of_panel);
    return machine->profile->per_call.resident +
           with_copies(call, operand, machine, kernels, panels);
}

static double seconds_per_term(const struct call *call, const struct sparsity *sparsity,
                               const struct sparse_profile *times) {
    if (call->op == OP_TRSM)
        return times->solve;
    if (call_acts_on_right(call, sparsity->operand))
        return times->on_right;
    return times->scattered + (times->clustered - times->scattered) * sparsity->clustered;
}

static double nonzeros_of(const struct call *call, const struct sparsity *sparsity) {
    return sparsity->density * (double)rect_area(call_operand_rect(call, sparsity->operand));
}

double resident_csr_seconds(const struct call *call, const struct sparsity *sparsity,
                            const struct machine *machine, double speed, int64_t tile) {
    double size = (double)element_size(call->type),
           sides = (double)cached_sides(call, sparsity->operand);
    double panels = panel_count(
        call, (struct cached_input){.form = CACHED_CSR, .operand = sparsity->operand}, tile);
    double per_term = larger(seconds_per_term(call, sparsity, &machine->profile->sparse) *
                                 larger(size / sizeof(double), 1) / speed,
                             FLOPS_PER_TERM / machine->cards[0].flops);
    double chain = (double)sparsity->chain * machine->profile->sparse.per_level *
                   (1 + larger(panels, sides / PANEL_OF_CHAIN));
    return machine->profile->per_call.sparse +
           with_copies(call, sparsity->operand, machine,
                       nonzeros_of(call, sparsity) * sides * per_term + chain, panels);
}

double csr_conversion_seconds(const struct call *call, const struct sparsity *sparsity,
                              const struct machine *machine) {
    double bytes =
        (double)call_operand_bytes(call, sparsity->operand) / (call->op == OP_TRSM ? 2 : 1);
    double scattered =
        call_sums_down_columns(call, sparsity->operand) ? 0 : 1 - sparsity->clustered;
    return bytes / (SCAN_SPEED * machine->host) +
           nonzeros_of(call, sparsity) * (SECONDS_TO_ARRANGE + scattered * SECONDS_TO_SCATTER);
}
