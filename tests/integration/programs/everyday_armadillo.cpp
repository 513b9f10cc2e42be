#include <armadillo>
#include <cstdio>

static void show(const arma::mat &result) {
    std::printf("%.15g\n", arma::accu(arma::abs(result)));
}

int main() try {
    arma::arma_rng::set_seed(1);
    const arma::mat a = arma::randn(150, 150), b = arma::randn(150, 90), gram = a.t() * a;
    show(a * b);
    show(arma::solve(a, b));
    show(arma::inv_sympd(gram));
    show(arma::eig_sym(gram));
    show(arma::pinv(b));
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
