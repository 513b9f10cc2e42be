/* Where this process's settings come from. */
#pragma once

#include <limits.h>

#include "policy/config/settings.h"

/* Reads the files and the environment on first use. Thread-safe. */
const struct settings *settings_of_process(void);

/* Reads the BLASX_* variables of a NULL-terminated list of "NAME=value". */
void settings_read_environment(struct settings *settings, char *const *environment);

/* Where the user's own file is, whether or not it exists. False if there is no home for it. */
bool settings_user_path(char path[PATH_MAX]);

/* A file beside the library. The command is there too, or when installed in the prefix's bin. */
bool settings_own_path(const char *name, char path[PATH_MAX]);

static inline const struct value *setting_of(enum key key, const struct call *call) {
    return settings_value(settings_of_process(), key, call);
}
