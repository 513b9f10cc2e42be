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
for driver in ("gv", "gvx"):
    w, v = sl.eigh(symmetric, definite, driver=driver)
    same(symmetric @ v, definite @ v * w)
w, v = sl.eigh(symmetric, subset_by_value=[0, 5], driver="evx")
same(symmetric @ v, v * w)

for matrix in (a, a + 1j * rng.standard_normal((60, 60))):
    w, v = np.linalg.eig(matrix)
    same(matrix @ v, v * w)
    same(np.abs(np.linalg.eigvals(matrix)[:, None] - w).min(axis=0), 0)
    w, left, right = sl.eig(matrix, left=True)
    same(matrix @ right, right * w)
    same(matrix.conj().T @ left, left * w.conj())
    t, z, count = sl.schur(matrix, sort="lhp")
    same(z @ t @ z.conj().T, matrix)
    assert count == np.sum(w.real < 0) and (np.diag(t)[:count].real < 0).all()
    root = sl.sqrtm(matrix + 20 * identity)
    same(root @ root, matrix + 20 * identity)

    hermitian = matrix + matrix.conj().T
    same(hermitian @ sl.solve(hermitian, b, assume_a="her"), b)
    same(sl.inv(hermitian, assume_a="her") @ hermitian, identity)
    factor, d, _ = sl.ldl(hermitian)
    same(factor @ d @ factor.conj().T, hermitian)

    q, r, order = sl.qr(matrix[:40], pivoting=True)
    same(q @ r, matrix[:40, order])
    product, r = sl.qr_multiply(matrix, b.T.astype(matrix.dtype))
    same(product @ r, b.T @ matrix)
    low_rank = matrix[:, :10] @ wide[:10]
    for driver in ("gelsy", "gelss"):
        x, _, rank, _ = sl.lstsq(low_rank, b, cond=1e-10, lapack_driver=driver)
        same(x, np.linalg.pinv(low_rank, rcond=1e-10) @ b)
        assert rank == 10
same(np.sort(np.roots([1, -6, 11, -6])), [1, 2, 3])
