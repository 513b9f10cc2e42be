/*
 * Passes a few routines on to the library that $BACK_END names, as FlexiBLAS does. Without that
 * variable it passes them to the next library, as a profiler does.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define PARAMETERS                                                                            \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, \
        void *k, void *l, void *m, void *n, void *o

#define PASS_ON(name)                                                        \
    double name(PARAMETERS) {                                                \
        const char *back_end = getenv("BACK_END");                           \
        double (*next)(PARAMETERS) =                                         \
            dlsym(back_end ? dlopen(back_end, RTLD_NOW) : RTLD_NEXT, #name); \
        puts("dispatcher");                                                  \
        return next(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o);            \
    }

PASS_ON(dgemm_)
PASS_ON(dgesv_)
PASS_ON(dcopy_)
PASS_ON(dlange_)
PASS_ON(dtrsyl_)
