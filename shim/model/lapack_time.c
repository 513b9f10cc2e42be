#include "shim/model/lapack_time.h"

#define ROWS_THAT_DOUBLE_A_PANEL 1e4

double lapack_seconds(const struct call *call, const struct machine *machine) {
    struct flop_count count = flop_count_of(call);
    struct card card = machine->cards[0];
    double columns = (double)min64(call->m, call->n), rows = (double)max64(call->m, call->n);
    double seconds = machine->profile->per_call.lapack +
                     (count.bytes_in + count.bytes_out) / smaller(card.link, machine->host);
    for (enum stage i = 0; i < STAGE_COUNT; i++) {
        const struct stage_profile *stage = &machine->profile->stages[i];
        if (count.flops[i] > 0)
            seconds += columns * stage->per_column *
                           (1 + stage->scans_rows * rows / ROWS_THAT_DOUBLE_A_PANEL) +
                       count.flops[i] * (stage->flop_factor / card.flops + stage->per_flop);
    }
    return seconds;
}
