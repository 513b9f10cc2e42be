/* A right dgemm that takes TENTHS of a second, or more. */
#include <unistd.h>

#ifndef TENTHS
#define TENTHS 1
#endif

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc) {
    (void)trans_a, (void)trans_b;
    usleep(TENTHS * 100000);
    for (long j = 0; j < *n; j++) {
        for (long i = 0; i < *m; i++) {
            double sum = 0;
            for (long l = 0; l < *k; l++)
                sum += a[i + l * *lda] * b[l + j * *ldb];
            c[i + j * *ldc] = *alpha * sum + (*beta == 0 ? 0 : *beta * c[i + j * *ldc]);
        }
    }
}
