/* Gives trsyl and gemm the names that Julia's OpenBLAS has, and passes them to NumPy's, $BACK_END.
 */
#include <dlfcn.h>
#include <stdlib.h>

#define PARAMETERS                                                                            \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, \
        void *k, void *l, void *m, void *n, void *o

#define RENAME(name)                                                            \
    void name##_64_(PARAMETERS) {                                               \
        void (*next)(PARAMETERS) =                                              \
            dlsym(dlopen(getenv("BACK_END"), RTLD_NOW), "scipy_" #name "_64_"); \
        next(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o);                      \
    }

#define ALL_TYPES(stem) RENAME(s##stem) RENAME(d##stem) RENAME(c##stem) RENAME(z##stem)

ALL_TYPES(trsyl)
ALL_TYPES(gemm)
