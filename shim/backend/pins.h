/* Chooses which of a call's operands are worth pinning. */
#pragma once

#include "shim/backend/device_group.h"

/*
 * Gets the pins for a group that has its plans. This needs the GPU lock, so it takes the main
 * channel's worker for the group's first GPU.
 */
struct pinned_operands pins_get(const struct device_group *group, const struct worker *main_worker);
