"""Usage: loops.py NAME CALLS [ORDER]. Ordinary NumPy and SciPy loops. Prints their times."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.sparse.linalg import cg

rng = np.random.default_rng(0)


def time_each(step: Callable[[], Any], calls: int) -> tuple[list[float], Any]:
    seconds = []
    for _ in range(calls):
        started = time.perf_counter()
        result = step()
        seconds.append(time.perf_counter() - started)
    return seconds, result


def check(result: Any, expected: Any) -> None:
    """`expected` comes from einsum, which does not use BLAS."""
    tolerance = 1e-4 if result.dtype == np.float32 else 1e-9
    if not np.abs(result - expected).max() <= tolerance * np.abs(expected).max():
        sys.exit("a result is wrong")


def product(calls: int) -> list[float]:
    a, x = rng.random((10000, 10000), np.float32), rng.random(10000, np.float32)
    seconds, y = time_each(lambda: a @ x, calls)
    check(y, np.einsum("ij,j", a, x))
    return seconds


def rewritten(calls: int) -> list[float]:
    """The matrix is rewritten with the same values, so sampling it cannot reveal the write."""
    values, x = rng.random((10000, 10000), np.float32), rng.random(10000, np.float32)
    a = values.copy()

    def step() -> Any:
        a[:] = values
        return a @ x

    seconds, y = time_each(step, calls)
    check(y, np.einsum("ij,j", a, x))
    return seconds


def thin(calls: int) -> list[float]:
    a, w = rng.random((20000, 10000)), rng.random((10000, 60))
    seconds = []
    for _ in range(calls):
        w[:] += 0.001
        once, y = time_each(lambda: a @ w, 1)
        seconds += once
    check(y[::100], np.einsum("ij,jk", a[::100], w))
    return seconds


def triangular(calls: int) -> list[float]:
    a, b = np.triu(rng.random((10000, 10000))).T, rng.random(10000)
    np.fill_diagonal(a, 10000)
    seconds, x = time_each(lambda: dtrsv(a, b, lower=1), calls)
    check(np.einsum("ij,j", a, x), b)
    return seconds


def time_cg(a: Any, iterations: int) -> list[float]:
    """The spread of the diagonal keeps the solver from converging before the last iteration."""
    a[np.diag_indices_from(a)] += np.geomspace(200, 2e5, len(a))
    b = rng.random(len(a))
    seconds, (x, done) = time_each(lambda: cg(a, b, rtol=0, maxiter=iterations), 1)
    residual = np.linalg.norm(np.einsum("ij,j", a, x) - b)
    if done != iterations or residual > np.linalg.norm(b) / 1000:
        sys.exit("the solver did not do its work")
    return seconds


def solver_on_sum(iterations: int) -> list[float]:
    """The solver makes the process's first BLAS calls, so its time includes starting CUDA."""
    a = rng.random((16000, 16000))
    return time_cg(a + a.T, iterations)


def solver_on_gram(iterations: int) -> list[float]:
    a = rng.random((16000, 4000)) - 0.5
    return time_cg(a @ a.T, iterations)


def time_changing(step: Callable[[Any, Any], Any], calls: int, order: int) -> list[float]:
    a, b = rng.random((order, order)), rng.random((order, order))
    seconds = []
    for _ in range(calls):
        a[:] += 0.001
        b[:] += 0.001
        c: Any = None  # This frees the last result outside the timed call.
        once, c = time_each(lambda: step(a, b), 1)
        seconds += once
    check(c[::100], np.einsum("ij,jk", a[::100], b))
    return seconds


def recurring(calls: int, order: int) -> list[float]:
    c = rng.random((order, order))
    return time_changing(lambda a, b: np.matmul(a, b, out=c), calls, order)


def square(calls: int) -> list[float]:
    return time_changing(np.matmul, calls, 8192)


def square_in_cupy(calls: int) -> list[float]:
    import cupy

    return time_changing(lambda a, b: (cupy.asarray(a) @ cupy.asarray(b)).get(), calls, 8192)


print(json.dumps({"seconds": globals()[sys.argv[1]](*map(int, sys.argv[2:]))}))
