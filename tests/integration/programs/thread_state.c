/* errno and the floating-point environment across calls whose own arithmetic is exact. */
#include <errno.h>
#include <fenv.h>

#include "tests/integration/programs/product.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { FLUSH_DENORMALS = 0x8040 };
#endif

static void multiply_undisturbed(int n, int flags) {
    struct product p = product_new(n);
    fenv_t before, after;
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(flags);
    fegetenv(&before);
    int rounding = fegetround(), traps = fegetexcept();
    errno = EDOM;
    product_run(&p, n);
    CHECK(errno == EDOM);
    fegetenv(&after);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == flags);
    CHECK(fegetround() == rounding && fegetexcept() == traps);
#if defined(__x86_64__)
    CHECK(before.__mxcsr == after.__mxcsr);
#endif
    product_check_and_free(&p);
}

int main(void) {
    multiply_undisturbed(4, 0);
    multiply_undisturbed(4, 0);

    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    multiply_undisturbed(40, 0);
    fedisableexcept(FE_ALL_EXCEPT);
    multiply_undisturbed(40, FE_INEXACT);

#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | FLUSH_DENORMALS);
#endif
    multiply_undisturbed(40, 0);

    const int directions[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (size_t i = 0; i < sizeof directions / sizeof *directions; i++) {
        fesetround(directions[i]);
        multiply_undisturbed(40, 0);
    }
    return 0;
}
