/* NVBLAS's own config file, read as the settings that mean the same here. */
#pragma once

#include "policy/config/settings.h"

/* As config_text_read. */
void nvblas_text_read(struct settings *settings, const char *path, char *text);
