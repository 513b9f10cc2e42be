"""Times whole NumPy calls, from arrays on the host to results on the host.

Usage: numpy_calls.py large numpy|cupy SCALE CALLS
       numpy_calls.py first-solve SCALE
       numpy_calls.py small ORDER THREADS
"""

import functools
import json
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.linalg
from call_timer import magnitude, report

# Each has its label, its function in numpy.linalg, its matrix's shape and its other arguments.
CALLS: list[tuple[str, str, int, int, dict[str, Any]]] = [
    ("solve", "solve", 7000, 7000, {}),
    ("cholesky", "cholesky", 7000, 7000, {}),
    ("inv", "inv", 5000, 5000, {}),
    ("qr", "qr", 4000, 4000, {}),
    ("eigh", "eigh", 3500, 3500, {}),
    ("eigvalsh", "eigvalsh", 4500, 4500, {}),
    ("svd", "svd", 2500, 2500, {}),
    ("tall svd", "svd", 40000, 800, {"full_matrices": False}),
    ("lstsq", "lstsq", 12000, 2000, {"rcond": None}),
]
MIN_SMALL_SECONDS = 0.1


def arguments_for(function: str, rows: int, cols: int) -> list[Any]:
    rng = np.random.default_rng(0)
    a = rng.random((rows, cols)) - 0.5
    if function in ("cholesky", "eigh", "eigvalsh"):
        a = a + a.T + rows * np.eye(rows)
    return [a, rng.random(rows)] if function in ("solve", "lstsq") else [a]


def digest_of(function: str, result: Any) -> float:
    """This uses the part of the result that is unique but for signs."""
    if isinstance(result, tuple):
        result = result[1 if function in ("svd", "qr") else 0]
    return magnitude(result)


def in_cupy(function: str, *arguments: Any, **options: Any) -> Any:
    import cupy

    result = getattr(cupy.linalg, function)(*map(cupy.asarray, arguments), **options)
    return tuple(map(cupy.asnumpy, result)) if isinstance(result, tuple) else result.get()


def time_large(library: str, scale: float, calls: int) -> None:
    for label, function, rows, cols, options in CALLS:
        rows, cols = int(rows * scale), int(cols * scale)
        call = getattr(np.linalg, function)
        call = functools.partial(in_cupy, function) if library == "cupy" else call
        step = functools.partial(call, *arguments_for(function, rows, cols), **options)
        digest = functools.partial(digest_of, function)
        report(f"{label} {rows}" + f"x{cols}" * (rows != cols), step, digest, calls)
    for function, order in (("solve", 7000), ("inv", 5000)) if library == "numpy" else ():
        n = int(order * scale)
        step = functools.partial(getattr(scipy.linalg, function), *arguments_for(function, n, n))
        report(f"SciPy {function} {n}", step, magnitude, calls)


def time_first_solve(scale: float) -> None:
    """The process's very first solve also pays for loading kernels, so there are two rounds."""
    n = int(16000 * scale)
    a, b = arguments_for("solve", n, n)
    for ordinal in ("first", "second"):
        step = functools.partial(scipy.linalg.lu_solve, scipy.linalg.lu_factor(a.T), b)
        report(f"lu_solve {n} after the {ordinal} lu_factor", step, magnitude, 1)


def repeat(step: Callable[[], Any]) -> float:
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < MIN_SMALL_SECONDS:
        step()
        calls += 1
    return elapsed / calls


def time_small(order: int, threads: int) -> None:
    """The matrices keep their shapes, with this as the longer edge."""
    for label, function, rows, cols, options in CALLS:
        arguments = arguments_for(function, order, max(order * cols // rows, 1))
        step = functools.partial(getattr(np.linalg, function), *arguments, **options)
        digest = digest_of(function, step())
        with ThreadPoolExecutor(threads) as pool:
            seconds = statistics.mean(pool.map(repeat, [step] * threads))
        print(json.dumps({"label": label, "seconds": seconds, "digest": digest}))


if sys.argv[1] == "large":
    time_large(sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
elif sys.argv[1] == "first-solve":
    time_first_solve(float(sys.argv[2]))
else:
    time_small(int(sys.argv[2]), int(sys.argv[3]))
