/* Parses the text of a blasx.conf. */
#pragma once

#include "policy/config/settings.h"

/*
 * Adds the text's assignments to `settings`, and warns of bad lines. `text` may be NULL, and is
 * modified in place. `path` is used only in messages.
 */
void config_text_read(struct settings *settings, enum layer layer, const char *path, char *text);
