/* A snapshot of the process's loaded objects, in load order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    char *path; /* empty for the program itself */
    uintptr_t start, end;
    bool loaded_at_startup;
};

struct objects {
    struct object *list;
    size_t count;
};

/* Empty if memory is short. */
struct objects objects_snapshot(void);
void objects_free(struct objects *objects);

/* NULL for an address in no object, such as generated code. */
const struct object *objects_find(const struct objects *objects, const void *address);

/* Looks in the object and its dependencies. */
void *object_symbol(const struct object *object, const char *name);

/* Keeps the object mapped for good, so that its addresses can be remembered. */
void object_keep_loaded(const struct object *object);

/* Whether the object now at `address` is the one at `path`. True where it is not checkable. */
bool object_at_has_path(const void *address, const char *path);
bool object_path_is_checkable(void);
