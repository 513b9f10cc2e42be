#include "core/os/dso.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/os/fork.h"

/*
 * A child that is forked during a walk finds the loader's list locked for ever. So walks share this
 * lock, and a fork takes it alone. Each side gives up after a while, since the other may be waiting
 * for it: a program can fork from inside a walk of its own, or call us from a fork handler.
 */
static pthread_rwlock_t walks = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local bool excludes_walks;

enum { TIMEOUT_SECONDS = 2 };

static void before_fork(void) {
    excludes_walks = pthread_rwlock_timedwrlock(
                         &walks, &(struct timespec){time(NULL) + TIMEOUT_SECONDS, 0}) == 0;
}

static void in_parent(void) {
    if (excludes_walks)
        pthread_rwlock_unlock(&walks);
    excludes_walks = false;
}

static void in_child(void) {
    walks = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    excludes_walks = false;
}

static const struct fork_hooks fork_hooks = {before_fork, in_parent, in_child};

int dso_walk(dso_visitor *visit, void *context) {
    fork_register(FORK_DSO_WALK, &fork_hooks);
    struct timespec deadline = {time(NULL) + TIMEOUT_SECONDS, 0};
    bool is_locked = !excludes_walks && pthread_rwlock_timedrdlock(&walks, &deadline) == 0;
    int result = dl_iterate_phdr(visit, context);
    if (is_locked)
        pthread_rwlock_unlock(&walks);
    return result;
}

void dso_try_walk(dso_visitor *visit, void *context) {
    fork_register(FORK_DSO_WALK, &fork_hooks);
    if (pthread_rwlock_tryrdlock(&walks) == 0) {
        dl_iterate_phdr(visit, context);
        pthread_rwlock_unlock(&walks);
    }
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count) {
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

/*
 * The objects loaded at start-up come first in the loader's list. The count includes any that
 * earlier constructors opened. This runs at load, where it must not install a fork handler, so it
 * does not use dso_walk.
 */
static size_t startup_object_count(void) {
    static atomic_size_t known;
    if (!known) {
        size_t count = 0;
        dl_iterate_phdr(count_object, &count);
        known = count;
    }
    return known;
}

__attribute__((constructor)) static void count_objects_before_main(void) {
    startup_object_count();
}

static int append_object(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct dso_list *objects = data;
    struct dso *list = realloc(objects->list, (objects->count + 1) * sizeof *list);
    if (!list)
        return -1;
    objects->list = list;

    struct dso *object = &list[objects->count++];
    *object = (struct dso){.path = strdup(info->dlpi_name), .start = UINTPTR_MAX};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type != PT_LOAD)
            continue;
        object->start = start < object->start ? start : object->start;
        object->end = end > object->end ? end : object->end;
    }
    return object->path ? 0 : -1;
}

struct dso_list dso_snapshot(void) {
    struct dso_list objects = {0};
    if (dso_walk(append_object, &objects) != 0)
        dso_list_free(&objects);
    for (size_t i = 0; i < objects.count; i++)
        objects.list[i].loaded_at_startup = i < startup_object_count();
    return objects;
}

void dso_list_free(struct dso_list *objects) {
    for (size_t i = 0; i < objects->count; i++)
        free(objects->list[i].path);
    free(objects->list);
    *objects = (struct dso_list){0};
}

const struct dso *dso_find(const struct dso_list *objects, const void *address) {
    for (size_t i = 0; i < objects->count; i++)
        if ((uintptr_t)address >= objects->list[i].start &&
            (uintptr_t)address < objects->list[i].end)
            return &objects->list[i];
    return NULL;
}

static void *dso_open(const struct dso *object) {
    return object && *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *dso_symbol(const struct dso *object, const char *name) {
    void *handle = dso_open(object);
    if (!handle)
        return NULL;
    void *address = dlsym(handle, name);
    dlclose(handle);
    return address;
}

void dso_keep_loaded(const struct dso *object) {
    dso_open(object);
}

/* _dl_find_object takes no lock, but exists only in glibc 2.35 and later. */
#if __GLIBC_PREREQ(2, 35)

bool dso_path_is_checkable(void) {
    return true;
}

bool dso_at_has_path(const void *address, const char *path) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           strcmp(found.dlfo_link_map->l_name, path) == 0;
}

#else

bool dso_path_is_checkable(void) {
    return false;
}

bool dso_at_has_path(const void *address, const char *path) {
    (void)address, (void)path;
    return true;
}

#endif
