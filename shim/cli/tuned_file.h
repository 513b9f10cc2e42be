/* Puts measured thresholds in the user's file. A line that they wrote or changed is theirs. */
#pragma once

#include "core/call/call.h"

enum { NOT_TUNED = 0, NO_THRESHOLD = -1 };

struct thresholds {
    int64_t of[OPERATION_COUNT][TYPE_COUNT];
};

/* On failure, which it explains, the file is as it was. */
bool tuned_file_save(const char *path, const struct thresholds *thresholds);
