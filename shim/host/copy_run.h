/*
 * Shares a run of large copies among spare threads. A run is how NumPy moves a matrix into and out
 * of LAPACK: calls of one shape, one straight after another, each a fixed distance from the last.
 * All of this is for the current thread.
 */
#pragma once

#include "shim/host/vector_copy.h"

/* A shorter copy takes about as long as it would take to share. */
enum { MIN_SHARED_COPY_LENGTH = 1024 };

enum copy_outcome {
    COPY_SHARED,  /* it has been made */
    COPY_TIMED,   /* make it, and then call copy_run_end_timing */
    COPY_IGNORED, /* just make it */
};

enum copy_outcome copy_run_offer(const struct vector_copy *copy);
void copy_run_end_timing(void);
