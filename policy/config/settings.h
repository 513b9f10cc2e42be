/* Every assignment that any layer made, and which of them holds for a routine. */
#pragma once

#include <stdatomic.h>

#include "core/call/call.h"
#include "policy/config/keys.h"

enum layer { LAYER_SHIPPED, LAYER_NVBLAS, LAYER_TUNED, LAYER_USER, LAYER_NAMED, LAYER_ENVIRONMENT };

/* The routines that an assignment is for. OPERATION_COUNT and TYPE_COUNT mean "any". */
struct scope {
    enum operation op;
    enum element type;
};

#define SCOPE_ALL ((struct scope){OPERATION_COUNT, TYPE_COUNT})

struct setting {
    struct value value;
    enum key key;
    struct scope scope;
    enum layer layer;
    char *text;
    char *origin; /* "file:line", or the variable */
    atomic_bool rejected;
    struct setting *earlier;
};

struct settings {
    struct setting *latest;
};

enum { MAX_ROUTINE_NAME = 16 };

/* Between a scope and its name: "gemm", "dgemm", or for all routines "". */
bool scope_named(const char *name, struct scope *scope);
void scope_name(struct scope scope, char name[MAX_ROUTINE_NAME]);

/* Steps through every scope that names a routine, starting from SCOPE_ALL. False after the last. */
bool scope_next(struct scope *scope);
bool scope_covers(struct scope scope, const struct call *call);

/* A name such as dgemm_mode does, whatever section it stands in. */
bool setting_names_scope(const char *name);

/* Adds an assignment, or warns of what is wrong with it. Not thread-safe. */
void settings_assign(struct settings *settings, enum layer layer, struct scope scope,
                     const char *name, const char *text, const char *origin);

/* The later layer wins; within a layer, the narrower scope; then the later line. Never NULL. */
struct setting *settings_find(const struct settings *settings, enum key key,
                              const struct call *call);

static inline const struct value *settings_value(const struct settings *settings, enum key key,
                                                 const struct call *call) {
    return &settings_find(settings, key, call)->value;
}

/* For a value that proves bad in use: warns once, and uncovers the one that it overrode. */
void setting_reject(struct setting *setting, const char *why);

void settings_free(struct settings *settings);
