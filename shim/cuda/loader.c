#include "shim/cuda/loader.h"

#include <dlfcn.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/os/dso.h"
#include "core/util/arith.h"
#include "shim/cuda/search.h"

#define DRIVER_LIBRARY "libcuda.so.1"

struct cuda_functions cuda;
static atomic_bool has_driver;
static bool found_driver_loaded;
static int card_count, cublas_major;

struct import {
    const char *name;
    void *member;
};

#define IMPORT(name, ...) {#name, &cuda.name},

static char problem[256];

static const char *describe(const char *what, const char *detail) {
    snprintf(problem, sizeof problem, "%s%s", what, detail ? detail : "");
    return problem;
}

static const char *import_all(void *library, const struct import *imports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, imports[i].name);
        if (!function)
            return describe("", dlerror());
        memcpy(imports[i].member, &function, sizeof function);
    }
    return NULL;
}

const char *cuda_status_name(cuda_status status) {
    const char *name;
    return cuda.cuGetErrorName(status, &name) == NV_CUDA_SUCCESS ? name : "an unknown error";
}

static int is_cuda_runtime(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "/libcudart") != NULL;
}

bool cuda_awaits_program(void) {
    if (has_driver || !dso_walk(is_cuda_runtime, NULL))
        return false;
    void *driver = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(cuda.cuDeviceGetCount) get_count = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count;
    bool awaits = !get_count || get_count(&count) == NV_CUDA_ERROR_NOT_INITIALIZED;
    if (driver)
        dlclose(driver);
    dlerror();
    return awaits;
}

const char *cuda_load_driver(int *device_count) {
    static const struct import imports[] = {DRIVER_FUNCTIONS(IMPORT)};
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    found_driver_loaded = library;
    if (!library)
        library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return describe("no NVIDIA driver: ", dlerror());
    if (import_all(library, imports, COUNT_OF(imports)))
        return problem;

    has_driver = true;
    cuda_status status = cuda.cuInit(0);
    if (status == NV_CUDA_SUCCESS)
        status = cuda.cuDeviceGetCount(device_count);
    if (status != NV_CUDA_SUCCESS)
        return describe("the NVIDIA driver reports ", cuda_status_name(status));
    card_count = *device_count;
    return card_count > 0 ? NULL : "no GPU is visible";
}

/* We never use a primary context, and the runtime uses nothing else. */
bool cuda_driver_is_shared(void) {
    int is_active = found_driver_loaded;
    unsigned flags;
    for (int card = 0; card < card_count && !is_active; card++)
        cuda.cuDevicePrimaryCtxGetState(card, &flags, &is_active);
    return is_active;
}

const char *cuda_load_cublas(void) {
    static const struct import imports[] = {CUBLAS_FUNCTIONS(IMPORT)};
    int version = 0;
    if (cuda.cuDriverGetVersion(&version) != NV_CUDA_SUCCESS || version / 1000 < OLDEST_CUDA)
        return "the NVIDIA driver does not offer CUDA 12 or later";
    /* A cuBLAS newer than the driver loads, and then fails. */
    cublas_major = (int)min64(version / 1000, NEWEST_CUDA);
    void *library = cuda_open_cublas(&cublas_major);
    if (!library)
        return "no libcublas.so.12 or .13 that suits the driver is on LD_LIBRARY_PATH, "
               "under CUDA_HOME, or in the program's conda or Python environment";

    return import_all(library, imports, COUNT_OF(imports));
}

/* cuSPARSE has the same soname in CUDA 12 and 13. */
const char *cuda_load_cusparse(void) {
    static const struct import imports[] = {CUSPARSE_FUNCTIONS(IMPORT)};
    void *library = cuda_open_library("libcusparse.so.12");
    if (!library)
        return "no libcusparse.so.12 is beside cuBLAS or on LD_LIBRARY_PATH";
    return import_all(library, imports, COUNT_OF(imports));
}

/* cuSOLVER's major version is one less than that of the cuBLAS that it needs. */
const char *cuda_load_cusolver(void) {
    static const struct import imports[] = {CUSOLVER_FUNCTIONS(IMPORT)};
    char name[32];
    snprintf(name, sizeof name, "libcusolver.so.%d", cublas_major - 1);
    void *library = cuda_open_library(name);
    if (!library)
        return describe(name, " is neither beside cuBLAS nor on LD_LIBRARY_PATH");
    return import_all(library, imports, COUNT_OF(imports));
}

static const char *file_of(const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) ? info.dli_fname : NULL;
}

struct cuda_files cuda_loaded_files(void) {
    return (struct cuda_files){file_of(cuda.cuInit), file_of(cuda.cublasCreate_v2),
                               file_of(cuda.cusparseCreate), file_of(cuda.cusolverDnCreate)};
}
