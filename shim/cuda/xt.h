/* cuBLASXt, which works on host memory, with threads of its own, in the cards' primary contexts. */
#pragma once

#include "core/call.h"
#include "core/work.h"
#include "shim/cuda/error.h"

struct xt {
    xt_handle handle;
    struct gpu_list gpus; /* that the handle has selected */
    struct gpu_error error;
};

/* `gpus` are distinct. On failure C is spoilt, but nothing is still writing to it. */
bool xt_run(struct xt *xt, const struct gpu_list *gpus, int tile, const struct call *call,
            struct matrix copy_of_c);
