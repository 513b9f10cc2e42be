/* Runs a call on the GPUs. Thread-safe: concurrent calls take turns. */
#pragma once

#include "core/piece.h"
#include "core/reason.h"
#include "shim/memory/arena.h"

struct gpu_list {
    int *indices;
    size_t count;
};

struct engine_options {
    struct gpu_list gpus; /* empty for all */
    int64_t tile;         /* 0 to choose, as for `threads` */
    int threads;
    struct memory_cap memory;
    enum precision precision;
    bool let_program_start_cuda; /* if it has a CUDA runtime of its own */
    bool gpu_demanded;           /* having no GPU deserves a warning */
};

/* The caller frees `gpus.indices` and `unfinished`. */
struct outcome {
    bool finished;
    enum reason failure;
    int64_t bytes_up, bytes_down;
    struct gpu_list gpus; /* those whose results are in C */

    /* If only part of C was written, the rest, which still holds its input. Otherwise NULL. */
    struct rect *unfinished;
    size_t unfinished_count;
};

/*
 * The call must be valid and have arithmetic to do, and `outcome` must be zeroed. Returns false,
 * with nothing done, only if the options list a GPU that does not exist.
 */
bool engine_run(const struct call *call, const struct engine_options *options,
                struct outcome *outcome);
