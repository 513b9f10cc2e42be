"""Prints results that come through routines with every kind of argument and result."""

import numpy as np
from scipy import linalg

rng = np.random.default_rng(0)
a, b = rng.random((2, 30, 30))
print(linalg.qz(a, b)[0], linalg.solve_sylvester(a, b, a), linalg.eig(a, b)[0])
print(linalg.cossin(linalg.qr(a + 1j * b)[0], 10, 10)[1])
for letter, dtype in zip("sdcz", "fdFD", strict=True):
    x = (a[0] + 1j * a[1] if letter in "cz" else a[0]).astype(dtype)
    print(np.dot(x, x), np.vdot(x, x), linalg.norm(x), linalg.get_blas_funcs("dot", [x])(x, x))
