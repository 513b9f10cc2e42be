"""Times whole calls for eigenproblems, indefinite systems and pivoted QR.

Usage: decomposition_calls.py SCALE CALLS [start-cuda]

Where a result is not unique, its digest is an invariant times one plus a relative residual.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from call_timer import Digest, Step, magnitude, report, start_cuda
from matrices import convection_diffusion, definite, general, indefinite, stable

SCIPY = tuple(map(int, scipy.__version__.split(".")[:2]))
STRUCTURES = {float: "symmetric", complex: "Hermitian"}

Problem = tuple[str, Step, Digest]


def probe(*factors: Any) -> Any:
    """Multiplies a fixed vector by the factors, without BLAS, or blasx would check itself."""
    x = general(factors[-1].shape[1], 1)[:, 0]
    for factor in reversed(factors):
        x = np.einsum("ij,j", factor, x)
    return x


def agreement(x: Any, y: Any) -> float:
    return 1 + magnitude(x - y) / magnitude(y)


def eig(n: int, kind: type) -> Problem:
    def digest(result: Any) -> float:
        values, vectors = result
        return magnitude(values) * agreement(probe(a, vectors), probe(vectors * values))

    a = general(n, n, kind)
    return f"eig {n}" + ", complex" * (kind is complex), lambda: np.linalg.eig(a), digest


def schur(name: str, a: Any) -> Problem:
    """The eigenvalues are left out, since those of a non-normal matrix depend on rounding."""

    def digest(result: Any) -> float:
        t, z = result
        return agreement(probe(z, np.triu(t, -1), z.T), probe(a))

    return f"schur {len(a)}, {name}", lambda: scipy.linalg.schur(a), digest


def lyapunov(n: int) -> Problem:
    step = functools.partial(scipy.linalg.solve_continuous_lyapunov, stable(n), indefinite(n))
    return f"solve_continuous_lyapunov {n}", step, magnitude


def solve(n: int, kind: type) -> Problem:
    """SciPy detects the structure from 1.15 on."""
    options = {} if SCIPY >= (1, 15) else {"assume_a": "her" if kind is complex else "sym"}
    a, b = indefinite(n, kind), general(n, n, kind, seed=1)
    label = f"solve {n}, {STRUCTURES[kind]}, {n} right-hand sides"
    return label, lambda: scipy.linalg.solve(a, b, **options), magnitude


def inv(n: int, kind: type) -> Problem:
    """Before 1.17, SciPy neither detects the structure nor can be told of it."""
    label = f"inv {n}, {STRUCTURES[kind]}" + ", by LU" * (SCIPY < (1, 17))
    return label, functools.partial(scipy.linalg.inv, indefinite(n, kind)), magnitude


def eigh(n: int) -> Problem:
    def digest(result: Any) -> float:
        values, vectors = result
        return magnitude(values) * agreement(probe(a, vectors), probe(b, vectors * values))

    a, b, lowest = indefinite(n), definite(n), (0, max(n // 10 - 1, 0))
    step = functools.partial(scipy.linalg.eigh, a, b, subset_by_index=lowest)
    return f"eigh(a, b) {n}, lowest tenth", step, digest


def pivoted_qr(rows: int, cols: int) -> Problem:
    def digest(result: Any) -> float:
        q, r, pivots = result
        return magnitude(r * r) * agreement(probe(q, np.triu(r)), probe(a[:, pivots]))

    a = general(rows, cols)
    step = functools.partial(scipy.linalg.qr, a, mode="economic", pivoting=True)
    return f"pivoted qr {rows}" + f"x{cols}" * (rows != cols), step, digest


# Each is given a function that scales a size. The non-normal matrix follows the other Schur forms,
# so that a failure on it cannot count against the GPU in their rows.
PROBLEMS: list[Callable[[Callable[[int], int]], Problem]] = [
    lambda size: eig(size(2000), float),
    lambda size: eig(size(4000), float),
    lambda size: eig(size(1400), complex),
    lambda size: lyapunov(size(1500)),
    lambda size: schur("random", general(size(1800), size(1800))),
    lambda size: schur("convection-diffusion", convection_diffusion(round(size(1800) ** 0.5))),
    lambda size: solve(size(4000), float),
    lambda size: inv(size(4000), float),
    lambda size: solve(size(4000), complex),
    lambda size: inv(size(4000), complex),
    lambda size: eigh(size(3500)),
    lambda size: pivoted_qr(size(3000), size(3000)),
    lambda size: pivoted_qr(size(50000), size(1000)),
]

scale, calls = float(sys.argv[1]), int(sys.argv[2])
if "start-cuda" in sys.argv:
    start_cuda(scale)
for problem in PROBLEMS:
    report(*problem(lambda n: max(int(n * scale), 1)), calls)
