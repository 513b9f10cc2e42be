/* How fast the GPUs and the host are: their ratings, corrected by the calls that they have run. */
#pragma once

#include "shim/model/predict.h"
#include "shim/runtime/utilisation.h"
#include "shim/runtime/worker.h"

/* Puts the fastest devices first, and describes them in that order. */
struct machine calibration_rank(const struct channel *channel, struct worker **workers,
                                size_t count, const struct call *call,
                                const struct gpu_settings *settings);

/*
 * These three are for any thread. The rated machine is all the GPUs as one card, or the average
 * card if the method uses only one. It has the real cards' ratings if `as_known` is set and they
 * are known, and otherwise the profile's.
 */
struct machine calibration_rated_machine(const struct call *call, struct method method,
                                         bool as_known);
double calibration_rated_seconds(const struct call *call, struct method method, bool as_known);
bool calibration_knows_a_gpu(void);

/* The rates to lay plans out for. They ignore all but a gross error, so that results repeat. */
struct machine calibration_for_layout(const struct machine *measured, const struct worker *fastest,
                                      const struct call *call);

/* The first `meter->count` of the devices ran the call, and the others sat it out. */
void calibration_learn(struct channel *channel, struct worker *const *workers, size_t count,
                       const struct call *call, const struct utilisation *utilisation);
