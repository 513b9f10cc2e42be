/* The process's loaded objects: the program and its shared libraries, in load order. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dso {
    char *path; /* empty for the program itself */
    uintptr_t start, end;
    bool loaded_at_startup;
};

struct dso_list {
    struct dso *list;
    size_t count;
};

/* Use this in place of dl_iterate_phdr. It keeps a fork from happening in the middle of the walk.
 */
int dso_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *context), void *context);

/* Empty if memory is short. */
struct dso_list dso_snapshot(void);
void dso_list_free(struct dso_list *objects);

/* NULL for an address in no object, such as generated code. */
const struct dso *dso_find(const struct dso_list *objects, const void *address);

/* Looks in the object and its dependencies. */
void *dso_symbol(const struct dso *object, const char *name);

/* Keeps the object mapped for good, so that its addresses can be remembered. */
void dso_keep_loaded(const struct dso *object);

/* Whether the object now at `address` is the one at `path`. True where it is not checkable. */
bool dso_at_has_path(const void *address, const char *path);
bool dso_path_is_checkable(void);
