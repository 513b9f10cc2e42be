/* Finds and reads this process's settings, from config files and the environment. */
#pragma once

#include <limits.h>

#include "policy/config/settings.h"

/* Reads the files and the environment on first use. This is thread-safe. */
const struct settings *settings_of_process(void);

/* Reads the BLASX_* variables of a NULL-terminated list of "NAME=value". */
void settings_read_environment(struct settings *settings, char *const *environment);

/*
 * Gives the path of the user's config file, which need not exist. Returns false if neither
 * XDG_CONFIG_HOME nor HOME is an absolute path.
 */
bool settings_user_path(char path[PATH_MAX]);

/*
 * Gives the path of a file in the library's directory. The blasx command takes that to be
 * ../lib/blasx if that exists, and otherwise its own directory.
 */
bool settings_own_path(const char *name, char path[PATH_MAX]);

static inline const struct value *setting_of(enum key key, const struct call *call) {
    return settings_value(settings_of_process(), key, call);
}
