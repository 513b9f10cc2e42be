#include "shim/staging/host_temp.h"

#include <stdlib.h>

#include "shim/staging/pack.h"

static void copy_all(struct view original, struct view temp, bool into_original) {
    struct copy copy = copy_of(original, view_rect(original), temp.data, into_original);
    copy_range(&copy, 0, copy_bytes(&copy));
}

struct view host_temp_new(struct view original, bool filled) {
    struct view temp = original;
    temp.data = calloc(1, (size_t)view_bytes(original));
    temp.ld = original.rows;
    if (temp.data && filled)
        copy_all(original, temp, false);
    return temp;
}

void host_temp_add(struct view sum, struct view term) {
    size_t count = (size_t)view_bytes(sum) / element_size(element_real_part(sum.type));
    for (size_t i = 0; i < count; i++) {
        if (element_is_single(sum.type))
            ((float *)sum.data)[i] += ((const float *)term.data)[i];
        else
            ((double *)sum.data)[i] += ((const double *)term.data)[i];
    }
}

void host_temp_write_back(struct view temp, struct view original) {
    copy_all(original, temp, true);
}
