#include "shim/cuda/search.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/os/dso.h"

#define FLAGS (RTLD_NOW | RTLD_LOCAL)

static char cublas_directory[PATH_MAX];

struct search {
    void *library;
    int newest, major;
};

/* With an empty root and directory, the loader searches its usual path. */
static void look_in(struct search *search, const char *root, size_t length, const char *directory,
                    int flags) {
    for (int major = search->newest; major >= OLDEST_CUDA && !search->library; major--) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%.*s%slibcublas.so.%d", (int)length, root, directory, major);
        search->library = dlopen(path, FLAGS | flags);
        search->major = major;
    }
}

static void look_under(struct search *search, const char *root, const char *directory) {
    if (root && *root == '/')
        look_in(search, root, strlen(root), directory, 0);
}

static void look_along_library_path(struct search *search) {
    for (const char *at = secure_getenv("LD_LIBRARY_PATH"); at && *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        if (length > 0)
            look_in(search, at, length, "/", 0);
        at += length;
    }
}

enum { MAX_PACKAGE_ROOTS = 4 };

struct package_roots {
    char paths[MAX_PACKAGE_ROOTS][PATH_MAX];
};

/* Python's extension modules show where its packages are. */
static int note_package_root(struct dl_phdr_info *object, size_t size, void *context) {
    struct package_roots *roots = context;
    const char *path = object->dlpi_name, *end = strstr(path, "/site-packages/");
    end = end ? end : strstr(path, "/dist-packages/");
    int length = end ? (int)(strchr(end + 1, '/') - path) : 0;
    (void)size;
    for (size_t i = 0; i < MAX_PACKAGE_ROOTS && end; i++) {
        if (!*roots->paths[i])
            snprintf(roots->paths[i], PATH_MAX, "%.*s", length, path);
        if (strncmp(roots->paths[i], path, (size_t)length) == 0)
            break;
    }
    return 0;
}

static void look_in_wheels(struct search *search) {
    static struct package_roots roots;
    dso_walk(note_package_root, &roots);
    for (size_t i = 0; i < MAX_PACKAGE_ROOTS; i++) {
        look_under(search, roots.paths[i], "/nvidia/cu13/lib/");
        look_under(search, roots.paths[i], "/nvidia/cublas/lib/");
    }
}

/* A conda environment need not have been activated, as under Jupyter. */
static void look_beside_program(struct search *search) {
    char program[PATH_MAX];
    char *bin = realpath("/proc/self/exe", program) ? strrchr(program, '/') : NULL;
    if (bin && bin - program > 4 && strncmp(bin - 4, "/bin", 4) == 0)
        look_in(search, program, (size_t)(bin - 4 - program), "/lib/", 0);
}

/*
 * The program's own environment comes before the system's. If the program later loads PyTorch, the
 * loader will give PyTorch whichever copy we opened.
 */
void *cuda_open_cublas(int *major) {
    struct search search = {.newest = *major};
    look_in(&search, "", 0, "", RTLD_NOLOAD);
    look_along_library_path(&search);
    look_in_wheels(&search);
    look_beside_program(&search);
    look_under(&search, secure_getenv("CONDA_PREFIX"), "/lib/");
    look_under(&search, secure_getenv("CUDA_HOME"), "/lib64/");
    look_in(&search, "", 0, "", 0);
    look_under(&search, "/usr/local/cuda", "/lib64/");
    if (search.library)
        dlinfo(search.library, RTLD_DI_ORIGIN, cublas_directory);
    dlerror(); /* our failed attempts are not the program's */
    *major = search.major;
    return search.library;
}

/* CUDA 12's wheels have a folder for each library, which is named after it. */
void *cuda_open_library(const char *name) {
    char beside[2 * PATH_MAX], in_wheel[2 * PATH_MAX];
    const char *stem = name + strlen("lib");
    snprintf(beside, sizeof beside, "%s/%s", cublas_directory, name);
    snprintf(in_wheel, sizeof in_wheel, "%s/../../%.*s/lib/%s", cublas_directory,
             (int)strcspn(stem, "."), stem, name);
    void *library = dlopen(name, FLAGS | RTLD_NOLOAD);
    library = library ? library : dlopen(beside, FLAGS);
    library = library ? library : dlopen(in_wheel, FLAGS);
    library = library ? library : dlopen(name, FLAGS);
    dlerror();
    return library;
}
