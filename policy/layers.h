/* Where this process's settings come from. */
#pragma once

#include "policy/settings.h"

/* Reads the files and the environment on first use. Thread-safe. */
const struct settings *settings_of_process(void);

/* Reads the BLASX_* variables of a NULL-terminated list of "NAME=value". */
void settings_read_environment(struct settings *settings, char *const *environment);
