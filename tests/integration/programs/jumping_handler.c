/* As R does, leaves its BLAS error handlers by longjmp. */
#include <setjmp.h>

#include "tests/integration/programs/product.h"

enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 };

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

static jmp_buf recovery;

void xerbla_(const char *name, const int *position) {
    printf("%.5s %d\n", name, *position);
    longjmp(recovery, 1);
}

static void run(const struct product *p, int lda, int through_cblas) {
    if (through_cblas)
        cblas_dgemm(COLUMN_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, p->n, p->n, p->n, 1, p->a, lda, p->b,
                    p->n, 2, p->c, p->n);
    else
        product_run(p, lda);
}

/* Any argument chooses CBLAS. The final check also shows that the invalid call left C alone. */
int main(int argc, char **argv) {
    (void)argv;
    static struct product p;
    p = product_new(60);
    if (!setjmp(recovery)) {
        run(&p, p.n - 1, argc > 1);
        CHECK(!"the handler ran");
    }
    run(&p, p.n, argc > 1);
    product_check_and_free(&p);
    return 0;
}
