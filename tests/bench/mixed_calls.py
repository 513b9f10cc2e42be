"""Usage: mixed_calls.py SECONDS SCALE. Repeats one round of calls, and prints a line for each."""

import json
import mmap
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg

seconds, scale = float(sys.argv[1]), float(sys.argv[2])
rng = np.random.default_rng(0)
order = int(1500 * scale)
constant = rng.random((order, order))
definite = constant + constant.T + 2 * order * np.eye(order)


def times(a: Any, x: Any) -> Any:
    """einsum has its own loops, so the checks do not depend on BLAS."""
    return np.einsum("ij,j", a, x)


def check(whole: Any, *factors: Any) -> None:
    found = probe = rng.random(whole.shape[1])
    for factor in reversed(factors):
        found = times(factor, found)
    expected = times(whole, probe)
    tolerance = (1e-5 if np.finfo(whole.dtype).bits == 32 else 1e-11) * np.abs(expected).max()
    error = np.abs(found - expected).max()
    if not error <= tolerance:
        raise ArithmeticError(f"a result is off by {error:g}, where {tolerance:g} is allowed")


def new_product(kind: Any) -> None:
    m, k, n = rng.integers(order // 2, order, 3)
    a, b = (rng.random((*shape, 2)) - 0.5 for shape in ((m, k), (k, n)))
    is_complex = np.dtype(kind).kind == "c"
    a, b = ((x.view(complex) if is_complex else x)[..., 0].astype(kind) for x in (a, b))
    check(a @ b, a, b)


def mapped_copy(matrix: Any) -> Any:
    """This copy is unmapped when it is freed, which malloc does not promise."""
    copy = np.frombuffer(mmap.mmap(-1, matrix.nbytes, mmap.MAP_PRIVATE)).reshape(matrix.shape)
    copy[:] = matrix
    return copy


def cached_products() -> None:
    """Every round creates pins and a resident copy, and then invalidates them."""
    matrix = constant.copy()
    changing, output = (mapped_copy(constant) for _ in range(2))
    for _ in range(12):
        changing[:] = changing[::-1] + 0.001
        np.matmul(changing, matrix, out=output)
    check(output, changing, matrix)
    matrix[0, 0] += 1
    for _ in range(50):
        x = rng.random((order, 1))
        y = matrix @ x
    check(y, matrix, x)


def other_routines() -> None:
    check(constant @ constant.T, constant, constant.T)
    mostly_zero = np.diag(rng.random(order))
    check(mostly_zero @ constant, mostly_zero, constant)
    lower = np.linalg.cholesky(definite)
    check(constant, lower, linalg.solve_triangular(lower, constant, lower=True))
    check(constant, definite, np.linalg.solve(definite, constant))
    corner = definite[: order // 2, : order // 2]
    values, vectors = np.linalg.eigh(corner)
    check(corner, vectors * values, vectors.T)
    u, values, vt = np.linalg.svd(corner)
    check(corner, u * values, vt)


with ThreadPoolExecutor(2) as pool:
    begun = time.monotonic()
    while (started := time.monotonic()) < begun + seconds:
        list(pool.map(new_product, (np.float32, np.float64, np.complex64, np.complex128)))
        cached_products()
        other_routines()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        sample = {
            "at": started - begun,
            "seconds": time.monotonic() - started,
            "bytes": pages * os.sysconf("SC_PAGE_SIZE"),
            "threads": len(os.listdir("/proc/self/task")),
            "descriptors": len(os.listdir("/proc/self/fd")),
            "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
        }
        print(json.dumps(sample))
