/*
 * Whether pinned inputs should bypass staging. The link is slow to read from the cores' caches, and
 * only a timing shows where small inputs lie, so now and then both ways are timed. Only for the
 * holder of the gate.
 */
#pragma once

#include "core/call/call.h"

struct direct_trial;

/* For calls like this one. NULL where staging could not win, which the other two accept. */
struct direct_trial *direct_trial_for(const struct call *call, const bool is_pinned[OPERAND_COUNT],
                                      int64_t bytes_up, int64_t staging_threads);

bool direct_is_chosen(const struct direct_trial *trial);

/* After a call that went the chosen way. */
void direct_trial_add(struct direct_trial *trial, int64_t elapsed_ns);
