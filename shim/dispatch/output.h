/* Writes a call to the trace, the report and the timeline, where the settings ask for them. */
#pragma once

#include "core/stats/timeline.h"
#include "shim/dispatch/request.h"

void output_record(const struct request *request);
void output_timeline(const struct request *request, const struct timeline *timeline);
