/* Fills in a call's timeline from what polling sees. Only for the holder of the gate. */
#pragma once

#include "core/stats/timeline.h"
#include "shim/pipeline/upload.h"

/* For the call in hand. With NULL, the other functions do nothing. */
void timeline_probe_attach(struct timeline *timeline);

/* At the run that has that feed of its own, whenever it may have moved. */
void timeline_probe_sample(const struct upload *own, const struct upload *shared);

/* Ends whatever still seems busy, since the runs are over. */
void timeline_probe_finish(const struct upload *own, size_t count);

/* For a solver's kernels, which are in no plan. They have just finished. */
void timeline_probe_note_solver(const struct gpu *gpu, int64_t start_ns);
