/* Frees matrices that blasx has pinned, without unmapping them, and then calls a solver. */
#include <malloc.h>

#include "tests/integration/programs/check.h"

enum { ORDER = 200, SOLVER_ORDER = 100, REPEATS = 7 };

void dgemm_(), dgeev_();

static void multiply_and_free(void) {
    const int n = ORDER;
    const double one = 1;
    double *a = calloc(2 * (size_t)n * (size_t)n, sizeof *a), *c = a + ORDER * (size_t)ORDER;
    for (int i = 0; i < REPEATS; i++) {
        for (int j = 0; j < n * n; j++)
            a[j] = i + j % 3;
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n, (size_t)1, (size_t)1);
    }
    free(a);
}

int main(void) {
    CHECK(mallopt(M_MMAP_THRESHOLD, 16 << 20) && mallopt(M_TRIM_THRESHOLD, 1 << 30));
    multiply_and_free();

    static double a[SOLVER_ORDER][SOLVER_ORDER], real[SOLVER_ORDER], imaginary[SOLVER_ORDER],
        work[4 * SOLVER_ORDER];
    const int n = SOLVER_ORDER, length = 4 * SOLVER_ORDER;
    int info = -1;
    for (int i = 0; i < n; i++)
        a[i][i] = 2;
    dgeev_("N", "N", &n, a, &n, real, imaginary, NULL, &n, NULL, &n, work, &length, &info,
           (size_t)1, (size_t)1);
    CHECK(info == 0 && real[n - 1] == 2);
    return 0;
}
