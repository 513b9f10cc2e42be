import numpy as np
import scipy.linalg as sl
from scipy.sparse.linalg import cg, eigsh

rng = np.random.default_rng(0)
a, b = rng.standard_normal((150, 150)), rng.standard_normal((150, 90))
gram = a @ a.T + 100 * np.eye(150)
results = [sl.expm(a / 10), sl.lu_solve(sl.lu_factor(a), b), sl.cho_solve(sl.cho_factor(gram), b)]
results += [*sl.eigh(gram), sl.svdvals(b), sl.pinv(b), sl.eigvals(a)]
results += [eigsh(gram, 3, v0=a[0])[0], cg(gram, a[0], rtol=1e-12)[0]]
for result in results:
    print(np.abs(result).sum())
