/* Writes warnings for the user. These functions are thread-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Writes "blasx: ..." to stderr as one line. After a few dozen, the rest are dropped. */
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);

/* Does the same unless `warned` is already set, and sets it. */
__attribute__((format(printf, 2, 3))) void warn_once(atomic_bool *warned, const char *format, ...);

void warn_mute(void);
int warn_count(void);
bool warn_is_muted(void); /* there have been too many */
