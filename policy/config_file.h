/* The syntax of blasx.conf. */
#pragma once

#include "policy/settings.h"

/* A missing file is worth a warning only if `named_by`, a variable's name, is not NULL. */
void config_file_read(struct settings *settings, enum layer layer, const char *path,
                      const char *named_by);

/* `text` is cut up in place. `path` is for messages. */
void config_text_read(struct settings *settings, enum layer layer, const char *path, char *text);
