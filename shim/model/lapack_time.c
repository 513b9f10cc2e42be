#include "shim/model/lapack_time.h"

#include "core/call/flop_count.h"

#define SECONDS_PER_CALL 300e-6
#define ROWS_THAT_DOUBLE_A_PANEL 1e4

/* Fitted to cuSOLVER 12.0 on an H200. */
static const struct {
    double per_column; /* seconds: columns wait for each other */
    bool scans_rows;   /* that wait grows with their length */
    double surplus;    /* operations at the card's full speed, for each of LAPACK's */
    double streaming;  /* seconds for each of LAPACK's, where memory is the limit */
} stages[STAGE_COUNT] = {
    [STAGE_LU] = {2.1e-6, true, 1.1, 0},
    [STAGE_CHOLESKY] = {0.7e-6, false, 1.5, 0},
    [STAGE_INDEFINITE] = {37e-6, false, 8, 0},
    [STAGE_QR] = {4e-6, true, 1.1, 0},
    [STAGE_INVERSE] = {1.2e-6, false, 2, 0.05e-12},
    [STAGE_SUBSTITUTION] = {0.3e-6, false, 2, 0},
    [STAGE_PRODUCTS] = {1.1e-6, false, 1.2, 0},
    [STAGE_TRIDIAGONAL] = {10e-6, false, 1, 0.55e-12},
    [STAGE_BIDIAGONAL] = {30e-6, false, 12, 0.5e-12},
};

double lapack_seconds(const struct call *call, const struct machine *machine) {
    struct flop_count flop_count = flop_count_of(call);
    struct card card = machine->cards[0];
    double columns = (double)min64(call->m, call->n), rows = (double)max64(call->m, call->n);
    double seconds = SECONDS_PER_CALL + (flop_count.bytes_in + flop_count.bytes_out) /
                                            smaller(card.link, machine->host);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (flop_count.flops[stage] <= 0)
            continue;
        seconds += columns * stages[stage].per_column *
                       (1 + stages[stage].scans_rows * rows / ROWS_THAT_DOUBLE_A_PANEL) +
                   flop_count.flops[stage] *
                       (stages[stage].surplus / card.flops + stages[stage].streaming);
    }
    return seconds;
}
