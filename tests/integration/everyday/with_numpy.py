"""Like each program in this folder, it prints one number a line."""

import numpy as np

rng = np.random.default_rng(0)
a, b = rng.standard_normal((150, 150)), rng.standard_normal((150, 90))
gram = a @ a.T + np.eye(150)
results = [a @ b, np.linalg.solve(a, b), np.linalg.inv(gram), np.linalg.cholesky(gram)]
results += [*np.linalg.eigh(gram), *np.linalg.svd(b, full_matrices=False), *np.linalg.qr(b)]
results += [np.linalg.lstsq(b, a, rcond=None)[0], (a + 1j * a.T) @ b, a @ b[:, 0]]
for result in results:
    print(np.abs(result).sum())
