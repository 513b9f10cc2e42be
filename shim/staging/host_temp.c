#include "shim/staging/host_temp.h"

#include <stdlib.h>

#include "shim/staging/pack.h"

static void copy_output(const struct call *call, struct matrix host_temp, bool into_output) {
    struct region all = {OPERAND_C, call_operand_rect(call, OPERAND_C)};
    struct copy copy = copy_of(call, all, host_temp.data, into_output);
    copy_range(&copy, 0, copy_bytes(&copy));
}

struct matrix host_temp_new(const struct call *call, bool filled) {
    struct matrix host_temp = {calloc(1, call_output_bytes(call)), call->m};
    if (host_temp.data && filled)
        copy_output(call, host_temp, false);
    return host_temp;
}

void host_temp_add(const struct call *call, struct matrix sum, struct matrix term) {
    size_t count = call_output_bytes(call) / element_size(element_real_part(call->type));
    for (size_t i = 0; i < count; i++) {
        if (element_is_single(call->type))
            ((float *)sum.data)[i] += ((const float *)term.data)[i];
        else
            ((double *)sum.data)[i] += ((const double *)term.data)[i];
    }
}

void host_temp_write_to_output(const struct call *call, struct matrix host_temp) {
    copy_output(call, host_temp, true);
}
