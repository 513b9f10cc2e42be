/* Writes and recognises the lines that `blasx tune` adds. An edited one becomes the user's own. */
#pragma once

#include "policy/config/settings.h"

void tuned_line_format(char *line, size_t size, struct scope scope, int64_t threshold);

/* Whether the line is exactly as tuned_line_format wrote it. If so, `scope` is its routine. */
bool tuned_line_is_intact(const char *line, struct scope *scope);
