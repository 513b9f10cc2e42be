set.seed(1)
a <- matrix(rnorm(150 * 150), 150)
b <- matrix(rnorm(150 * 90), 150)
gram <- crossprod(a) + diag(150)
factor <- chol(gram)
pairs <- eigen(gram, symmetric = TRUE)
results <- list(a %*% b, solve(a, b), chol2inv(factor), backsolve(factor, b), pairs$values,
                pairs$vectors, svd(b)$u, prcomp(b)$sdev, coef(lm(a[, 1] ~ b)))
for (result in results) cat(sprintf("%.15g\n", sum(abs(result))))
