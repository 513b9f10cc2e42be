// As Octave does, leaves its BLAS error handler by an exception.
#include <cstdio>
#include <vector>

extern "C" void dgemm_(const char *, const char *, const int *, const int *, const int *,
                       const double *, const double *, const int *, const double *, const int *,
                       const double *, double *, const int *);

extern "C" void xerbla_(const char *name, const int *position) {
    std::printf("%.5s %d\n", name, *position);
    throw *position;
}

int main() {
    const int n = 60;
    const double one = 1;
    std::vector<double> a(size_t{n} * n, 1), c(a);
    for (int lda : {n - 1, n}) {
        try {
            dgemm_("N", "N", &n, &n, &n, &one, a.data(), &lda, a.data(), &n, &one, c.data(), &n);
        } catch (int) {
            continue;
        }
    }
    return c == std::vector<double>(c.size(), n + 1) ? 0 : 1;
}
