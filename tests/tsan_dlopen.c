/*
 * scripts/sanitize.sh links this into the build for ThreadSanitizer, which lists every loaded
 * library again after each dlopen and dlclose. Binding one symbol makes about a hundred of those
 * calls, on libraries that are already loaded. Here each thread opens such a library once, and
 * nothing is closed. No lock is taken, so no race is hidden.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct opened {
    struct opened *next;
    void *handle;
    char path[];
};

static _Thread_local struct opened *list;

void *__real_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path, int flags) {
    if (!path || flags != (RTLD_LAZY | RTLD_NOLOAD))
        return __real_dlopen(path, flags);
    for (const struct opened *known = list; known; known = known->next)
        if (strcmp(known->path, path) == 0)
            return known->handle;
    void *handle = __real_dlopen(path, flags);
    size_t bytes = strlen(path) + 1;
    struct opened *added = handle ? malloc(sizeof *added + bytes) : NULL;
    if (added) {
        *added = (struct opened){list, handle};
        memcpy(added->path, path, bytes);
        list = added;
    }
    return handle;
}

int __wrap_dlclose(void *handle) {
    (void)handle;
    return 0;
}
