import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression

rng = np.random.default_rng(0)
x = rng.standard_normal((300, 80))
y = x @ rng.standard_normal(80) + 5 * rng.standard_normal(300)
results = [PCA(5, svd_solver="full").fit_transform(x), LinearRegression().fit(x, y).coef_]
results += [KernelRidge(kernel="rbf").fit(x, y).predict(x)]
results += [LogisticRegression(tol=1e-10).fit(x, y > 0).coef_]
results += [KMeans(70, n_init=1, random_state=0).fit(x).inertia_]
for result in results:
    print(np.abs(result).sum())
