/* The syntax of blasx.conf. */
#pragma once

#include "policy/config/settings.h"

/* `text`, which may be NULL, is cut up in place. `path` is for messages. */
void config_text_read(struct settings *settings, enum layer layer, const char *path, char *text);
