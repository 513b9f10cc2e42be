/* Usage: sylvester_caller SCENARIO. Calls dtrsyl in unusual circumstances, and checks X. */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>

#include "tests/integration/programs/check.h"
#include "tests/integration/programs/scenarios.h"

enum { ORDER = 100, SMALL_STACK_BYTES = 128 << 10 };

void dtrsyl_();

static double a[ORDER][ORDER], c[ORDER][ORDER], scale;
static int order = ORDER, sign = 1, info;
static jmp_buf before_error;

#ifdef REFUSED_BYTES
void *__libc_malloc(size_t bytes); // NOLINT(bugprone-reserved-identifier,cert-dcl*)

void *malloc(size_t bytes) {
    if (bytes != REFUSED_BYTES)
        return __libc_malloc(bytes);
    errno = ENOMEM;
    return NULL;
}
#endif

void xerbla_(void) {
    longjmp(before_error, 1);
}

/* A X + X A = C, where X is all ones. */
static void prepare(void) {
    for (int j = 0; j < ORDER; j++)
        for (int i = 0; i < ORDER; i++) {
            a[j][i] = i < j ? 1 : i == j ? ORDER : 0;
            c[j][i] = 3 * ORDER - 1 - i + j;
        }
}

static void solve(void) {
    dtrsyl_("N", "N", &sign, &order, &order, a, &order, a, &order, c, &order, &scale, &info);
}

static void plain(void) {
    prepare();
    errno = EDOM;
    solve();
    CHECK(errno == EDOM && info == 0 && scale == 1);
    for (int j = 0; j < ORDER; j++)
        for (int i = 0; i < ORDER; i++)
            CHECK(fabs(c[j][i] - 1) < 1e-13);
}

/* The library scales this equation in time, but a product of its blocks overflows. */
static void flags(void) {
    plain();
    prepare();
    a[0][0] = a[ORDER - 1][ORDER - 1] = 0.25;
    c[0][ORDER - 1] = 2e288; /* over the limit for the whole equation, but not for a block */
    c[0][ORDER - 2] = 1e305;
    a[ORDER - 2][0] = 1e12;
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    feenableexcept(FE_OVERFLOW | FE_INVALID);
    solve();
    CHECK(info == 0 && scale < 1);
    CHECK(fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_INVALID) == FE_DIVBYZERO);
}

static void *in_thread(void *unused) {
    plain();
    return unused;
}

static void small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    CHECK(pthread_create(&thread, &attributes, in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void after_errors(void) {
    sign = 0;
    for (volatile int errors = 0; errors < 20; errors++)
        if (!setjmp(before_error))
            solve();
    sign = 1;
    prepare();
    solve();
}

int main(int argc, char **argv) {
    const struct scenario scenarios[] = {
        SCENARIO(plain), SCENARIO(flags), SCENARIO(small_stack), SCENARIO(after_errors), {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
