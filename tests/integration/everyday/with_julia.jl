using LinearAlgebra, Random

Random.seed!(1)
a, b = randn(150, 150), randn(150, 90)
gram = Symmetric(a' * a + I)
pairs = eigen(gram)
results = [a * b, a \ b, inv(a), cholesky(gram) \ b, pairs.values, pairs.vectors, svd(b).U,
           complex.(a, a') * complex.(b), a[1:9, 1:9] \ b[1:9, :]]
foreach(result -> println(sum(abs, result)), results)
