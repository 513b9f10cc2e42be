#include "core/call/vectors.h"

#include <stdlib.h>
#include <string.h>

static bool needs_copy(const struct call *call, enum operand operand) {
    return (operand == OPERAND_C || !call_is_in_place(call)) &&
           (call->conjugates_a || call->matrices[operand].ld != 1);
}

/* Conjugating the scalars, the vectors and the result has the same effect as conjugating A. */
static union scalar adjusted(const struct call *call, union scalar value) {
    return call->conjugates_a ? scalar_conjugate(call->type, value) : value;
}

static void copy_vector(const struct call *call, const struct call *packed, enum operand operand,
                        bool outwards) {
    int64_t length = call_operand_rect(call, operand).rows.count;
    for (int64_t i = 0; i < length; i++) {
        void *theirs = call_vector_at(call, operand, i),
             *ours = matrix_at(packed->matrices[operand], call->type, i, 0);
        union scalar value = adjusted(call, scalar_at(call->type, outwards ? ours : theirs));
        memcpy(outwards ? theirs : ours, &value, element_size(call->type));
    }
}

bool vectors_pack(const struct call *call, struct call *packed) {
    bool has_memory = true;
    *packed = call_as_level_3(call);
    packed->alpha = adjusted(call, call->alpha);
    packed->beta = adjusted(call, call->beta);
    for (enum operand operand = OPERAND_B; operand <= OPERAND_C; operand++) {
        if (!needs_copy(call, operand))
            continue;
        packed->matrices[operand].data = malloc((size_t)call_operand_bytes(call, operand));
        if (packed->matrices[operand].data)
            copy_vector(call, packed, operand, false);
        else
            has_memory = false;
    }
    if (!has_memory)
        vectors_unpack(call, packed, false);
    return has_memory;
}

void vectors_unpack(const struct call *call, const struct call *packed, bool has_run) {
    if (has_run && needs_copy(call, OPERAND_C))
        copy_vector(call, packed, OPERAND_C, true);
    for (enum operand operand = OPERAND_B; operand <= OPERAND_C; operand++)
        if (needs_copy(call, operand))
            free(packed->matrices[operand].data);
}
