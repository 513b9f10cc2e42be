"""An ordinary NumPy program: times `a @ b`, checks it, and prints the seconds as JSON."""

import json
import sys
import time

import numpy as np


def timed_product(rng: np.random.Generator, a: np.ndarray, b: np.ndarray) -> float:
    started = time.perf_counter()
    c = a @ b
    seconds = time.perf_counter() - started
    # einsum's own loops, so that the check does not rest on BLAS.
    probe = rng.random(len(a)) + 1
    expected = np.einsum("ij,j", a, np.einsum("ij,j", b, probe))
    if not np.allclose(np.einsum("ij,j", c, probe), expected, rtol=1e-11, atol=0):
        sys.exit("the product is wrong")
    return seconds


def main() -> None:
    size, calls = int(sys.argv[1]), int(sys.argv[2])
    rng = np.random.default_rng(0)
    a, b = rng.random((size, size)), rng.random((size, size))
    print(json.dumps({"seconds": [timed_product(rng, a, b) for _ in range(calls)]}))


if __name__ == "__main__":
    main()
