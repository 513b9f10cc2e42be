"""Usage: loops.py NAME CALLS. Ordinary NumPy and SciPy loops on one matrix. Prints their times."""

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
    """With the same values, which no sample can tell from an unchanged matrix."""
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


def solver(iterations: int) -> list[float]:
    """The spread of the diagonal keeps it from converging sooner."""
    a, b = rng.random((16000, 16000)), rng.random(16000)
    a = a + a.T
    np.fill_diagonal(a, np.geomspace(200, 2e5, len(a)))
    seconds, (x, done) = time_each(lambda: cg(a, b, rtol=0, maxiter=iterations), 1)
    if done != iterations or np.linalg.norm(np.einsum("ij,j", a, x) - b) > np.linalg.norm(b) / 1000:
        sys.exit("the solver did not do its work")
    return seconds


print(json.dumps({"seconds": globals()[sys.argv[1]](int(sys.argv[2]))}))
