#include "tests/integration/programs/counting_copy.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef INTEGER
#define INTEGER int32_t
#endif

atomic_long copies_counted;

static void (*references[4])(const int *, const void *, const int *, void *, const int *);

__attribute__((constructor)) static void open_reference(void) {
    void *library = dlopen(getenv("REFERENCE_BLAS"), RTLD_NOW);
    for (int i = 0; i < 4; i++)
        references[i] = dlsym(library, (char[]){"sdcz"[i], 'c', 'o', 'p', 'y', '_', 0});
}

void reference_copy(char type, long n, const void *x, long incx, void *y, long incy) {
    if (n > 0)
        references[strcspn("sdcz", (char[]){type, 0})](&(int){(int)n}, x, &(int){(int)incx}, y,
                                                       &(int){(int)incy});
}

/* As in the reference, CBLAS calls the Fortran name, and so comes back through blasx. */
#define DEFINE(letter, integer, prefix, suffix)                                                \
    void prefix##letter##copy_##suffix(const integer *n, const void *x, const integer *incx,   \
                                       void *y, const integer *incy) {                         \
        copies_counted++;                                                                      \
        reference_copy(*#letter, *n, x, *incx, y, *incy);                                      \
    }                                                                                          \
    void prefix##cblas_##letter##copy##suffix(integer n, const void *x, integer incx, void *y, \
                                              integer incy) {                                  \
        prefix##letter##copy_##suffix(&n, x, &incx, y, &incy);                                 \
    }

#define DEFINE_TYPE(letter)           \
    DEFINE(letter, INTEGER, , )       \
    DEFINE(letter, int64_t, , 64_)    \
    DEFINE(letter, int32_t, scipy_, ) \
    DEFINE(letter, int64_t, scipy_, 64_)

DEFINE_TYPE(s)
DEFINE_TYPE(d)
DEFINE_TYPE(c)
DEFINE_TYPE(z)

/* blasx calls this to learn the integers' width, with a vector whose second element is largest. */
INTEGER idamax_(const INTEGER *n) {
    return *n > 0 ? 2 : 0;
}

/* With $STALL_THREADS, blasx's threads never get as far as their work. */
int pthread_setname_np(pthread_t thread, const char *name) {
    while (getenv("STALL_THREADS"))
        pause();
    return ((__typeof__(&pthread_setname_np))dlsym(RTLD_NEXT, "pthread_setname_np"))(thread, name);
}
