"""Everyday NumPy and SciPy linear algebra, each result checked without it."""

import numpy as np
import scipy.linalg as sl

rng = np.random.default_rng(0)
a, b, wide = rng.standard_normal((60, 60)), rng.standard_normal((60, 3)), rng.random((20, 60))
symmetric, definite, identity = a + a.T, a @ a.T + np.eye(60), np.eye(60)


def same(found, expected):
    assert np.allclose(found, expected, atol=1e-8)


for library in (np.linalg, sl):
    for matrix in (a, symmetric, definite, a + 1j * a.T):
        same(matrix @ library.solve(matrix, b), b)
        same(library.inv(matrix) @ matrix, identity)
    w, v = library.eigh(symmetric)
    same(v * w @ v.T, symmetric)
    u, s, vt = library.svd(wide)
    same(u * s @ vt[:20], wide)
    same(np.matmul(*library.qr(wide.T)), wide.T)
    same(wide @ library.lstsq(wide, b[:20])[0], b[:20])

lower = np.linalg.cholesky(definite)
same(lower @ lower.T, definite)
same(lower @ sl.solve_triangular(lower, b, lower=True), b)
same(definite @ sl.cho_solve(sl.cho_factor(definite), b), b)
same(a.T @ sl.lu_solve(sl.lu_factor(a), b, trans=1), b)
w, v = sl.eigh(symmetric, definite)
same(symmetric @ v, definite @ v * w)
w, v = sl.eigh(symmetric, subset_by_index=[5, 9])
same(symmetric @ v, v * w)
same(w, np.linalg.eigvalsh(symmetric)[5:10])
