#include "policy/layers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "policy/config_file.h"

#define PREFIX "BLASX_"
#define CONFIG_VARIABLE PREFIX "CONFIG"

static struct settings process_settings;
static atomic_bool loaded;

/* BLASX_KEY, BLASX_GEMM_KEY or BLASX_DGEMM_KEY. */
static void read_variable(struct settings *settings, const char *variable, const char *text) {
    const char *name = variable + strlen(PREFIX);
    int first_word = (int)strcspn(name, "_");
    char routine[16];
    snprintf(routine, sizeof routine, "%.*s", first_word, name);

    struct scope scope = SCOPE_ALL;
    if (name[first_word] && scope_named(routine, &scope))
        name += first_word + 1;
    settings_assign(settings, LAYER_ENVIRONMENT, scope, name, text, variable);
}

void settings_read_environment(struct settings *settings, char *const *environment) {
    for (; environment && *environment; environment++) {
        const char *equals = strchr(*environment, '=');
        /* An empty variable counts as unset, as it does for most tools. */
        if (strncmp(*environment, PREFIX, strlen(PREFIX)) != 0 || !equals || !equals[1])
            continue;
        char variable[128];
        snprintf(variable, sizeof variable, "%.*s", (int)(equals - *environment), *environment);
        if (strcmp(variable, CONFIG_VARIABLE) != 0)
            read_variable(settings, variable, equals + 1);
    }
}

static void read_file_in(enum layer layer, const char *directory, const char *name) {
    char *path;
    if (asprintf(&path, "%s/%s", directory, name) < 0)
        return;
    /* Messages should name the file to edit, not a link to it. */
    char *target = realpath(path, NULL);
    config_file_read(&process_settings, layer, target ? target : path, NULL);
    free(target);
    free(path);
}

/* Relative directories are refused: the working directory must not choose a library to load. */
static void read_user_file(void) {
    const char *config_home = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (config_home && *config_home == '/')
        read_file_in(LAYER_USER, config_home, "blasx/blasx.conf");
    else if (home && *home == '/')
        read_file_in(LAYER_USER, home, ".config/blasx/blasx.conf");
}

static _Atomic(struct link_map *) own_object;

static void read_shipped_file(void) {
    char directory[PATH_MAX];
    struct link_map *object = own_object;
    /* The loader knows the directory only of an object that it opened by name. */
    if (object && *object->l_name && dlinfo(object, RTLD_DI_ORIGIN, directory) == 0)
        read_file_in(LAYER_SHIPPED, directory, "blasx.conf");
}

static void read_layers(void) {
    read_shipped_file();
    if (!getauxval(AT_SECURE)) {
        read_user_file();
        const char *named = getenv(CONFIG_VARIABLE);
        if (named && *named)
            config_file_read(&process_settings, LAYER_NAMED, named, CONFIG_VARIABLE);
        settings_read_environment(&process_settings, environ);
    }
    loaded = true;
}

const struct settings *settings_of_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!loaded) {
        /* Outside the once: dladdr takes the loader's lock, which a waiting caller may hold. */
        Dl_info info;
        void *object;
        if (dladdr1(&once, &info, &object, RTLD_DL_LINKMAP))
            own_object = object;
        pthread_once(&once, read_layers);
    }
    return &process_settings;
}
