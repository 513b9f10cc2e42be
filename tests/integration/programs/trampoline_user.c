/* Reaches a 32-bit LAPACK through Julia's trampoline, with a 64-bit one loaded first. */
#include <stdio.h>

int lbt_forward(const char *library, int clear, int verbose, const char *suffix);
void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);

int main(void) {
    int n = 2, pivots[4] = {0}, info[2] = {0};
    double a[] = {1, 2, 3, 4};
    lbt_forward("liblapack64.so.3", 1, 0, NULL);
    lbt_forward("libopenblas.so.0", 0, 0, NULL);
    dgetrf_(&n, &n, a, &n, pivots, info);
    printf("%d %d %d %d\n", pivots[0], pivots[1], pivots[2], info[0]);
    return 0;
}
