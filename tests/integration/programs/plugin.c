#include "tests/integration/programs/product.h"

void plugin_multiply(int n) {
    multiply(n);
}

#ifdef AT_LOAD
__attribute__((constructor)) static void while_the_loader_is_locked(void) {
#ifdef SLOW_CALLS
    for (int i = 0; i < SLOW_CALLS; i++)
        multiply(140);
    multiply(500);
#else
    multiply(40);
#endif
}
#endif

/* An lda that is valid only to a library that reads all 64 bits. One column never strides it. */
void plugin_use_huge_lda(void) {
    const INTEGER one = 1, lda = (INTEGER)((1L << 32) * (sizeof lda == 8) + (sizeof lda == 4));
    const double a = 3, b = 5, unit = 1;
    double c = 1;
    dgemm_("N", "N", &one, &one, &one, &unit, &a, &lda, &b, &one, &unit, &c, &one);
    CHECK(c == 16);
}
