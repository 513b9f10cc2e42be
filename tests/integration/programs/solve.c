#include <stdio.h>

void dgesv_(const int *n, const int *sides, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);

int main(void) {
    int one = 1, pivot, info;
    double a = 3, x = 6;
    dgesv_(&one, &one, &a, &one, &pivot, &x, &one, &info);
    printf("info %d, x %g\n", info, x);
    return 0;
}
