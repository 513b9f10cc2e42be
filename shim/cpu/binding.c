#include "shim/cpu/binding.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/arith.h"
#include "shim/cpu/lapack.h"

struct search {
    struct dso_list objects;
    struct symbol *symbol;
    char name[MAX_SYMBOL_NAME];
};

static bool is_lapack(const struct symbol *symbol) {
    return call_is_lapack(&(struct call){.op = symbol->op});
}

static struct search search_begin(struct symbol *symbol) {
    struct search search = {.objects = dso_snapshot(), .symbol = symbol};
    if (symbol->name)
        snprintf(search.name, sizeof search.name, "%s", symbol->name);
    else
        spelling_name(symbol->spelling, symbol->op, symbol->type, search.name);
    return search;
}

static void search_end(struct search *search) {
    dso_list_free(&search->objects);
    dlerror(); /* our failed look-ups are not the program's */
}

/* blasx.jl forwards the ILP64 names of Julia's trampoline to us, so binding to them would loop. */
static bool may_lead_back(const struct search *search, const struct dso *owner) {
    return *search->symbol->spelling.suffix &&
           dso_defines(&search->objects, owner, "lbt_set_forward");
}

/*
 * A profiler may wrap only a few routines. It still gets the program's calls, but what a GPU leaves
 * undone needs a whole BLAS, which is the next library that has the symbol.
 */
static void look_past_wrapper(const struct search *search, const struct dso *wrapper,
                              struct cpu_library *library) {
    const struct dso_list *objects = &search->objects;
    for (const struct dso *object = wrapper + 1;
         object < objects->list + objects->count && library->width_is_guess; object++) {
        void *definition = dso_symbol(object, search->name);
        if (dso_find(objects, definition) != object || is_gpu_interposer(objects, definition))
            continue;
        free((void *)library->path);
        *library = cpu_library_of(objects, object, search->symbol->spelling, search->symbol->type);
    }
}

static bool is_blas(const struct search *search, const struct dso *object) {
    struct spelling spelling = search->symbol->spelling;
    return *spelling.prefix || *spelling.suffix || spelling.cblas ||
           dso_defines(&search->objects, object, "idamax_");
}

/* An object loaded before ours may have forwarded this call to us, so binding to it could loop. */
static bool bind_to(const struct search *search, void *definition, struct binding *binding) {
    const struct dso *owner = dso_find(&search->objects, definition);

    if (!owner || owner <= dso_find(&search->objects, (const void *)bind_to) ||
        may_lead_back(search, owner) || is_gpu_interposer(&search->objects, definition))
        return false;
    binding->forward = definition;
    if (search->symbol->name) {
        bool is_guess;
        binding->ilp64 = !search->symbol->is_uncovered &&
                         library_is_ilp64(owner, search->symbol->spelling, &is_guess);
        binding->is_outside_blas = !is_blas(search, owner);
        return true;
    }
    binding->library =
        cpu_library_of(&search->objects, owner, search->symbol->spelling, search->symbol->type);
    if (is_lapack(search->symbol))
        cpu_lapack_adopt(&binding->library, definition, search->symbol->op, search->symbol->type);
    binding->ilp64 = binding->library.ilp64;
    if (!is_lapack(search->symbol))
        look_past_wrapper(search, owner, &binding->library);
    return true;
}

/* Follows the loader: libraries that were global when the caller loaded, then its dependencies. */
static bool bind_as_loader_would(const struct search *search, const struct dso *caller,
                                 struct binding *binding) {
    void *next = dlsym(RTLD_NEXT, search->name);
    const struct dso *owner = dso_find(&search->objects, next);
    if (owner && owner->loaded_at_startup) {
        binding->callers_start = 0;
        binding->callers_end = UINTPTR_MAX;
    }
    if (owner && (owner->loaded_at_startup || !caller || owner < caller) &&
        bind_to(search, next, binding))
        return true;
    return bind_to(search, dso_symbol(caller, search->name), binding);
}

/*
 * This is for a caller that links no BLAS itself, or that a tail call has hidden. Whatever loaded
 * it is the best guess, so earlier objects are tried first, nearest first.
 *
 * The caller's integer width is then a guess too. Reading 32 bits is right for both widths, so an
 * LP64 library is preferred, and the arguments are widened for an ILP64 one. LAPACK also writes
 * integers, so neither width is safe there, and the nearest library decides.
 */
static bool bind_by_guess(const struct search *search, const struct dso *caller,
                          struct binding *binding) {
    const struct dso_list *objects = &search->objects;
    size_t before = caller ? (size_t)(caller - objects->list) : 0;
    bool found = false;
    for (size_t i = 0; i < objects->count; i++) {
        const struct dso *object = &objects->list[i < before ? before - 1 - i : i];
        if (!bind_to(search, dso_symbol(object, search->name), binding))
            continue;
        found = true;
        if (!binding->ilp64 || is_lapack(search->symbol) || search->symbol->is_lapack ||
            *search->symbol->spelling.suffix)
            break;
        binding->ilp64 = false;
        binding->forward = NULL;
    }
    return found;
}

/* If memory is short, the binding is not stored, and the next call resolves it again. */
static void publish(const struct search *search, const struct binding *binding) {
    const struct dso_list *objects = &search->objects;
    dso_keep_loaded(dso_find(objects, binding->forward));
    dso_keep_loaded(dso_find(objects, binding->library.solver));
    for (enum operation op = 0; (int)op < BLAS_OPERATION_COUNT; op++)
        dso_keep_loaded(dso_find(objects, binding->library.routines[op]));

    struct binding *copy = objects->count ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = *binding;
    copy->next = search->symbol->bindings;
    while (!atomic_compare_exchange_weak(&search->symbol->bindings, &copy->next, copy))
        continue;
}

bool binding_resolve(struct symbol *symbol, const void *caller, struct binding *binding) {
    struct search search = search_begin(symbol);
    const struct dso *object = dso_find(&search.objects, caller);
    *binding = (struct binding){
        .callers_start = object ? object->start : (uintptr_t)caller,
        .callers_end = object ? object->end : (uintptr_t)caller + 1,
    };
    bool found =
        bind_as_loader_would(&search, object, binding) || bind_by_guess(&search, object, binding);

    /* If the caller is unloaded, a plug-in with the other integer width could get its addresses. */
    bool name_tells_width = *symbol->spelling.prefix || *symbol->spelling.suffix;
    if (object && *object->path && binding->callers_start != 0 && !name_tells_width) {
        binding->caller_path = dso_path_is_checkable() ? strdup(object->path) : NULL;
        if (!binding->caller_path)
            dso_keep_loaded(object);
    }
    if (found)
        publish(&search, binding);
    search_end(&search);
    return found;
}

static bool is_avoided(const struct search *search, const struct binding *binding,
                       const void *definition) {
    const struct dso_list *objects = &search->objects;
    const struct dso *owner = dso_find(objects, definition);
    bool avoided = dso_find(objects, binding->leads_back) == owner;
    for (binding = search->symbol->bindings; binding; binding = binding->next)
        avoided |= dso_find(objects, binding->leads_back) == owner;
    return avoided || is_gpu_interposer(objects, definition);
}

/*
 * Tries the caller's spelling of the name, then the undecorated ones. Failing those, a library that
 * has gemm is still accepted as a BLAS.
 */
static bool bind_to_opened(struct symbol *symbol, void *handle, struct binding *binding) {
    const struct spelling spellings[] = {
        symbol->spelling, {"", "", symbol->spelling.cblas}, {"", "", false}, {"", "", false}};
    struct search search = search_begin(symbol);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(spellings) && !found; i++) {
        enum operation op = i + 1 < COUNT_OF(spellings) ? symbol->op : OP_GEMM;
        spelling_name(spellings[i], op, symbol->type, search.name);
        void *definition = dlsym(handle, search.name);
        found = definition && !is_avoided(&search, binding, definition);
        if (!found)
            continue;
        binding->library = cpu_library_of(&search.objects, dso_find(&search.objects, definition),
                                          spellings[i], symbol->type);
        if (op == symbol->op && is_lapack(symbol))
            cpu_lapack_adopt(&binding->library, definition, op, symbol->type);
        if (i == 0 && !binding->leads_back)
            binding->ilp64 = binding->library.ilp64;
        if (op == symbol->op && operation_is_dependable(op) &&
            spellings[i].cblas == symbol->spelling.cblas &&
            binding->ilp64 == binding->library.ilp64)
            binding->forward = definition;
    }
    search_end(&search);
    return found;
}

/* Such a routine's arguments cannot be converted, so the library must have the caller's width. */
static bool bind_to_opened_by_name(struct symbol *symbol, void *handle, struct binding *binding) {
    struct search search = search_begin(symbol);
    void *definition = dlsym(handle, search.name);
    bool is_guess, found = definition && !is_avoided(&search, binding, definition);
    bool ilp64 = found && library_is_ilp64(dso_find(&search.objects, definition), symbol->spelling,
                                           &is_guess);
    found &= !binding->leads_back || ilp64 == binding->ilp64;
    if (found) {
        binding->forward = definition;
        binding->ilp64 = ilp64;
    }
    search_end(&search);
    return found;
}

static const char *bind_to_file(struct symbol *symbol, const char *path, struct binding *binding) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return dlerror();
    if ((symbol->name ? bind_to_opened_by_name : bind_to_opened)(symbol, handle, binding))
        return NULL;
    dlclose(handle);
    return "it is not a CPU BLAS library";
}

const char *binding_fall_back(struct symbol *symbol, const char *path, struct binding *binding) {
    const char *const system_libraries[] = {"libopenblas.so.0", "libopenblas.so",
                                            is_lapack(symbol) || symbol->name ? "liblapack.so.3"
                                                                              : "libblas.so.3"};
    binding->ilp64 = binding->leads_back ? binding->ilp64 : *symbol->spelling.suffix;
    binding->forward = NULL;
    binding->library = (struct cpu_library){0};
    const char *problem = path ? bind_to_file(symbol, path, binding) : NULL;
    if (problem && !symbol->name)
        return problem;
    bool is_bound = path && !problem;
    for (size_t i = 0; i < COUNT_OF(system_libraries); i++)
        if (is_lapack(symbol) ? !binding->library.solver : !is_bound)
            is_bound = !bind_to_file(symbol, system_libraries[i], binding);

    struct search search = search_begin(symbol);
    publish(&search, binding);
    search_end(&search);
    return NULL;
}
