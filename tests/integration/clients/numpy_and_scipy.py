"""Two OpenBLAS builds from pip and the system's, in one process."""

import ctypes
import hashlib
import json
import sys

import numpy as np
import scipy.linalg
import threadpoolctl


def both_libraries():
    ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
    rng = np.random.default_rng(0)
    for n in (8, 96):
        a, b = rng.random((2, n, n))
        expected = np.einsum("ik,kj", a, b)
        assert np.allclose(a @ b, expected, rtol=1e-13)
        assert np.allclose(scipy.linalg.blas.dgemm(1, a, b), expected, rtol=1e-13)
        lower = np.tril(a) + n * np.eye(n)
        x = scipy.linalg.blas.dtrsm(1, lower, b, lower=True)
        assert np.allclose(np.einsum("ik,kj", lower, x), b, rtol=1e-11)


def own_libraries():
    """Our fallback must stay unloaded, since each has a library of its own."""
    a = np.ones((8, 8))
    assert (a @ a == scipy.linalg.blas.dgemm(1, a, a)).all()
    with open("/proc/self/maps") as maps:
        print(json.dumps(sorted({line.split("/")[-1] for line in maps if "openblas" in line})))


def thread_pools():
    a = np.ones((96, 96))
    assert (a @ a == 96).all()
    with threadpoolctl.threadpool_limits(1):
        assert (a[:8] @ a == 96).all()
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
    print(json.dumps(sorted(threadpoolctl.threadpool_info(), key=lambda pool: pool["filepath"])))


def large_products():
    """Fresh outputs, and panels of several staging slots."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-8, 8, (2, 1100, 1100)).astype(float)
    probe = rng.integers(1, 8, 1100).astype(float)
    with np.errstate(all="raise"):
        for left, right in [(a, b), (a.T, b), (a, b.T), (a, a), (a.T, a)]:
            expected = np.einsum("ij,j", left, np.einsum("ij,j", right, probe))
            assert np.array_equal(np.einsum("ij,j", left @ right, probe), expected)


def mostly_zero():
    n = int(sys.argv[2])
    order = np.random.default_rng(0).permutation(n)
    permutation, x = np.eye(n)[order], np.arange(n * int(sys.argv[3]), dtype=float).reshape(n, -1)
    assert np.array_equal(permutation @ x, x[order])
    assert np.array_equal(x.T @ permutation.T, x[order].T)


def repeatable():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 900, 900))
    print({hashlib.sha256(a @ b).hexdigest() for _ in range(3)})


def before_and_after_starting_cuda():
    ctypes.CDLL(sys.argv[2])
    driver = ctypes.CDLL("libcuda.so.1")
    a = np.ones((1536, 1536), np.float32)
    assert (a @ a == 1536).all()
    assert driver.cuInit(0) == 0
    assert (a @ a == 1536).all()


globals()[sys.argv[1]]()
