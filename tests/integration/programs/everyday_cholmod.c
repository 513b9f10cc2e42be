/* A sparse Cholesky factorisation of the Laplacian on a cube, whose fronts are large and dense. */
#include <stdio.h>
#include <suitesparse/cholmod.h>

enum { EDGE = 16, ORDER = EDGE * EDGE * EDGE };

static void add(cholmod_triplet *entries, int row, int col, double value) {
    ((int *)entries->i)[entries->nnz] = row;
    ((int *)entries->j)[entries->nnz] = col;
    ((double *)entries->x)[entries->nnz++] = value;
}

int main(void) {
    cholmod_common common;
    cholmod_start(&common);
    common.supernodal = CHOLMOD_SUPERNODAL;
    cholmod_triplet *entries =
        cholmod_allocate_triplet(ORDER, ORDER, (size_t)4 * ORDER, -1, CHOLMOD_REAL, &common);
    for (int i = 0; i < ORDER; i++) {
        add(entries, i, i, 6);
        for (int step = 1; step < ORDER; step *= EDGE)
            if (i / step % EDGE > 0)
                add(entries, i, i - step, -1);
    }
    cholmod_sparse *a = cholmod_triplet_to_sparse(entries, 0, &common);
    cholmod_factor *factor = cholmod_analyze(a, &common);
    cholmod_factorize(a, factor, &common);
    cholmod_dense *x =
        cholmod_solve(CHOLMOD_A, factor, cholmod_ones(ORDER, 1, CHOLMOD_REAL, &common), &common);
    printf("%.15g\n", cholmod_norm_dense(x, 1, &common));
    return common.status;
}
