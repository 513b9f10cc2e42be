randn("state", 1);
a = randn(150);
b = randn(150, 90);
gram = a' * a + eye(150);
[vectors, values] = eig(gram);
[u, s, v] = svd(b, "econ");
results = {a * b, a \ b, gram \ b, b \ a, inv(a), chol(gram) \ b, vectors, values, u, s, expm(a / 10)};
for i = 1:numel(results)
  printf("%.15g\n", sum(abs(results{i}(:))));
end
