/* A LAPACK with 64-bit integers and plain names, and no BLAS to tell that by. */
#include <stdint.h>

void dgetrf_(const int64_t *m, const int64_t *n, const double *a, const int64_t *lda,
             const int64_t *pivots, int64_t *info) {
    (void)a, (void)lda, (void)pivots;
    *info = *m + *n;
}
