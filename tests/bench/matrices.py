"""Matrices that are the same in every run. None is made with BLAS, which blasx would offload."""

from typing import Any

import numpy as np


def general(rows: int, cols: int, kind: type = float, seed: int = 0) -> Any:
    rng = np.random.default_rng(seed)
    a = rng.random((rows, cols)) - 0.5
    return a + 1j * (rng.random((rows, cols)) - 0.5) if kind is complex else a


def indefinite(n: int, kind: type = float) -> Any:
    a = general(n, n, kind)
    return a + a.conj().T


def definite(n: int) -> Any:
    a = general(n, n, seed=1)
    return a + a.T + n * np.eye(n)


def stable(n: int) -> Any:
    """The eigenvalues are far to the left of zero, so Sylvester equations are well posed."""
    return general(n, n) - n**0.5 * np.eye(n)


def convection_diffusion(edge: int) -> Any:
    """Central differences on a square grid, with cell Peclet numbers of 0.9 and 0.6.

    The eigenvectors' condition number grows exponentially with the edge.
    """
    same, before, after = (np.eye(edge, k=k) for k in (0, -1, 1))
    x, y = (2 * same - (1 + peclet) * before - (1 - peclet) * after for peclet in (0.9, 0.6))
    return np.kron(same, x) + np.kron(y, same)
