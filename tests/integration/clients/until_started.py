"""Usage: until_started.py dgemm|dsyevd. Repeats the call until CUDA's start-up is over."""

import sys

import blas
import lapack
import numpy as np

rng = np.random.default_rng(0)


def dgemm():
    problem = blas.random_problem(rng, "dgemm", "NN", 140, 140, 140)
    blas.assert_close(problem.solve(), problem.reference(), "dgemm")


def dsyevd():
    values = np.arange(500.0)
    given = {"jobz": "V", "uplo": "L", "n": 500, "A": np.diag(values), "w": 0 * values}
    assert np.allclose(lapack.call("d", "syevd", given).w, values)


call = globals()[sys.argv[1]]
call()
call()
while lapack.last_record()["reason"] == "start_up":
    call()
