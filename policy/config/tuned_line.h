/* A threshold that `blasx tune` wrote. Once edited, it is the user's own line. */
#pragma once

#include "policy/config/settings.h"

void tuned_line_format(char *line, size_t size, struct scope scope, int64_t threshold);
bool tuned_line_is_intact(const char *line, struct scope *scope);
