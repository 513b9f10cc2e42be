"""Usage: fault_sweep.py VARIABLE ROUTINE LETTERS. Fails each CUDA call in turn, in a child."""

import itertools
import os
import sys
from pathlib import Path

import blas
import numpy as np

variable, routine, letters = sys.argv[1:]
rng = np.random.default_rng(0)
if routine.endswith("gemm"):
    problem = blas.random_gemm(rng, routine[0], letters, 13, 14, 9, beta=0.5)
else:
    problem = blas.random_trsm(rng, routine[0], letters, 13, 14)
expected = problem.solve(blas.reference_library())
log = Path(os.environ["FAKE_CUDA_LOG"])


def calls_made_with_fault_at(position):
    log.write_text("")
    if (child := os.fork()) == 0:
        os.environ[variable] = str(position)
        try:
            blas.assert_close(problem.solve(), expected, position)
            count = len(log.read_text().splitlines())
            blas.assert_close(problem.solve(), expected, f"the call after {position}")
            log.write_text(str(count))
            os._exit(0)
        except AssertionError as error:
            print("wrong:", error, flush=True)
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    return int(log.read_text())


for position in itertools.count(1):
    if calls_made_with_fault_at(position) < position:
        break
