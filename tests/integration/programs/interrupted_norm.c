/* With -DLIBRARY, this is a dlange during which a signal arrives. Otherwise it is the caller. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

double dlange_(const char *kind, const int *m, const int *n, const double *a, const int *lda);

#ifdef LIBRARY
double dlange_(const char *kind, const int *m, const int *n, const double *a, const int *lda) {
    (void)kind, (void)m, (void)n, (void)lda;
    raise(SIGUSR1);
    return *a;
}
#else
static sigjmp_buf recovery;

static void jump_out(int signal_number) {
    siglongjmp(recovery, signal_number);
}

int main(void) {
    enum { N = 1024 };
    static double a[N * N] = {7};
    static int calls;
    const int n = N;
    signal(SIGUSR1, jump_out);
    sigsetjmp(recovery, 1);
    if (++calls == 20)
        signal(SIGUSR1, SIG_IGN);
    double norm = dlange_("M", &n, &n, a, &n);
    printf("%d calls, and then %g\n", calls, norm);
    return 0;
}
#endif
