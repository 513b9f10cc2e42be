/* A dgemm that says that it was called, and with which string lengths. */
#include <stdio.h>

#ifndef INTEGER
#define INTEGER int
#endif

INTEGER idamax_(const INTEGER *n, const double *x, const INTEGER *stride) {
    INTEGER best = 0;
    for (INTEGER i = 1; i <= *n; i++)
        if (!best || x[(i - 1) * *stride] > x[(best - 1) * *stride])
            best = i;
    return best;
}

void dgemm_(const char *trans_a, const char *trans_b, const INTEGER *m, const INTEGER *n,
            const INTEGER *k, const double *alpha, const double *a, const INTEGER *lda,
            const double *b, const INTEGER *ldb, const double *beta, double *c, const INTEGER *ldc,
            size_t length_a, size_t length_b) {
    printf("%zu-bit %c%c n=%ld lengths %zu %zu\n", 8 * sizeof *n, *trans_a, *trans_b, (long)*n,
           length_a, length_b);
    for (long j = 0; j < *n; j++) {
        for (long i = 0; i < *m; i++) {
            double sum = 0;
            for (long l = 0; l < *k; l++)
                sum += a[i + l * *lda] * b[l + j * *ldb];
            c[i + j * *ldc] = *alpha * sum + *beta * c[i + j * *ldc];
        }
    }
}

void dgemmt_(void) {
    puts("a broken gemmt");
}

void cblas_dgemmt(void) {
    dgemmt_();
}
