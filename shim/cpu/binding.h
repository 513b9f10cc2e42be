/* Which library would have received this call without us? */
#pragma once

#include <stdatomic.h>

#include "shim/cpu/library.h"

/* The answer for one exported symbol and one range of callers. Immutable once published. */
struct binding {
    uintptr_t callers_start, callers_end;
    const char *caller_path; /* set if a plug-in that differs could take over those addresses */
    void *forward;           /* takes the original arguments; if NULL, use cpu_run */
    bool ilp64;              /* the caller's integers have 64 bits */
    struct cpu_library library;
    const struct binding *next;
};

struct symbol {
    _Atomic(const struct binding *) bindings;
    enum operation op;
    enum element type;
    struct spelling spelling;
};

static inline bool binding_serves(const struct binding *binding, const void *caller) {
    return (uintptr_t)caller >= binding->callers_start &&
           (uintptr_t)caller < binding->callers_end &&
           (!binding->caller_path || dso_at_has_path(caller, binding->caller_path));
}

/* Lock-free. NULL until binding_resolve has remembered an answer for this caller. */
static inline const struct binding *binding_cached(struct symbol *symbol, const void *caller) {
    const struct binding *binding = atomic_load_explicit(&symbol->bindings, memory_order_acquire);
    while (binding && !binding_serves(binding, caller))
        binding = binding->next;
    return binding;
}

/* Searches the loaded libraries. False if none of them has the symbol. */
bool binding_resolve(struct symbol *symbol, const void *caller, struct binding *binding);

/*
 * Completes a binding that did not resolve with the library at `path`, or for NULL with the
 * system's, which also makes up for its lack of LAPACK. Returns NULL, or why `path` is of no use.
 */
const char *binding_fall_back(struct symbol *symbol, const char *path, struct binding *binding);
