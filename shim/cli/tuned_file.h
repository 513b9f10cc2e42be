/* Saves measured thresholds in the user's config file, keeping lines that they wrote or edited. */
#pragma once

#include "core/call/call.h"

enum { NOT_TUNED = 0, NO_THRESHOLD = -1 };

struct thresholds {
    int64_t of[OPERATION_COUNT][TYPE_COUNT];
};

/* On failure it prints the reason, leaves the file unchanged and returns false. */
bool tuned_file_save(const char *path, const struct thresholds *thresholds);
