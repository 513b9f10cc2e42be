/* Reading /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Not /proc/self, which is empty once the main thread has ended. */
#define SELF "/proc/thread-self/"

/* Visits lines until one is answered with true, and returns whether one was. */
bool any_line(const char *path, bool (*visit)(char *line, void *context), void *context,
              bool if_unreadable);

/* The number after `label`, at the start of one of the file's lines. */
int64_t number_in(const char *directory, const char *name, const char *label, int64_t if_none);

/* Visits the process's group for that controller, and then its ancestors, which limit it too. */
typedef void group_visitor(const char *directory, bool is_version_1, void *context);
void each_control_group(const char *controller, group_visitor *visit, void *context);
