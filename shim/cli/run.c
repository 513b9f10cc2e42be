/* `blasx run` turns its options into BLASX_* variables, and runs a program with blasx preloaded. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/config/layers.h"
#include "policy/config/words.h"
#include "shim/cli/commands.h"

/* Puts the library that came with this command first in LD_PRELOAD. */
static bool preload_library(void) {
    char library[PATH_MAX], *preload;
    if (!settings_own_path("libblas.so", library) || access(library, R_OK) != 0) {
        fputs("blasx: libblas.so is neither beside this command nor in ../lib/blasx\n", stderr);
        return false;
    }
    if (strpbrk(library, " :")) {
        fprintf(stderr, "blasx: LD_PRELOAD cannot hold a path with a space or a colon: %s\n",
                library);
        return false;
    }
    const char *others = getenv("LD_PRELOAD");
    if (asprintf(&preload, "%s%s%s", library, others ? ":" : "", others ? others : "") < 0)
        return false;
    bool done = setenv("LD_PRELOAD", preload, 1) == 0;
    free(preload);
    return done;
}

/* Checks the setting and exports it as a variable. If it is bad, this warns and returns false. */
static bool pass_setting(const char *name, const char *value) {
    char variable[128], option[128];
    snprintf(option, sizeof option, "--%s", name);
    snprintf(variable, sizeof variable, "BLASX_%s", name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(isalnum((unsigned char)*letter) ? toupper((unsigned char)*letter) : '_');
    char path[PATH_MAX];
    if (same_word(name, "config"))
        return setenv(variable, realpath(value, path) ? path : value, 1) == 0;

    struct settings settings = {0};
    settings_assign(&settings, LAYER_NAMED, SCOPE_ALL, name, value, option);
    /* A path is passed as it was resolved, since the program may change directory. */
    bool good =
        settings.latest &&
        setenv(variable, settings.latest->value.path ? settings.latest->value.path : value, 1) == 0;
    settings_free(&settings);
    return good;
}

/* A switch takes a value only after '=', or it would swallow the program's name. */
static bool is_switch(const char *name) {
    enum key key = key_named(name);
    return key != KEY_COUNT && same_word(keys[key].default_word, "off");
}

int command_run(char **arguments) {
    while (*arguments && **arguments == '-') {
        char *name = *arguments++;
        if (strcmp(name, "--") == 0)
            break;
        if (name[1] != '-')
            return usage_error("unknown option %s", name);
        name += 2;
        char *equals = strchr(name, '=');
        if (equals)
            *equals = '\0';
        const char *value = equals            ? equals + 1
                            : is_switch(name) ? "on"
                            : *arguments      ? *arguments++
                                              : "";
        if (!equals && is_switch(name) && *arguments && **arguments != '-' && arguments[1] &&
            strcmp(arguments[1], "--") == 0)
            return usage_error("write --%s=%s to give it a value", name, *arguments);
        if (!pass_setting(name, value))
            return EXIT_USAGE;
    }
    if (!*arguments)
        return usage_error("run needs a program");
    if (!preload_library())
        return EXIT_CANNOT_RUN;
    execvp(*arguments, arguments);
    int error = errno;
    fprintf(stderr, "blasx: cannot run %s: %s\n", *arguments, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
