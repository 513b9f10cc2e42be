"""Usage: fault_sweep.py VARIABLE ROUTINE LETTERS M N K. Fails each CUDA call in turn."""

import functools
import itertools
import os
import sys
from pathlib import Path

import blas
import lapack
import numpy as np
from matrices import Source
from solver_checks import THRESHOLD, Trial, variants

variable, routine, letters, *sizes = sys.argv[1:]


def blas_check():
    problem = blas.random_problem(np.random.default_rng(0), routine, letters, *map(int, sizes))
    if "BLASX_SPARSE_MAX_DENSITY" in os.environ:
        blas.thinned(np.random.default_rng(0), problem, 0.2)
    expected, buffers = problem.reference(), {}
    return lambda context: blas.assert_close(problem.solve(buffers=buffers), expected, context)


def check_solver(context):
    """LETTERS is the kind of matrix."""
    letter, op = routine[0], routine[1:]
    run = functools.partial(lapack.call, letter, op)
    trial = Trial(letter, Source(0, letter, letters), map(int, sizes), variants(op)[0], run)
    assert trial.worst(op) < THRESHOLD, context


check = check_solver if routine[1:] in lapack.SIGNATURES else blas_check()
log = Path(os.environ["FAKE_CUDA_LOG"])
count_file = log.with_suffix(".count")
device = os.environ.get("FAKE_CUDA_FAIL_DEVICE")

# Or each child would clear a huge page for every staging slot that it touches.
PR_SET_THP_DISABLE = 41
blas.PROCESS.prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


def counted_calls():
    calls = [line.split() for line in log.read_text().splitlines()]
    return [name for name, gpu, _ in calls if device in (None, gpu)]


def calls_made_with_fault_at(position):
    log.write_text("")
    if (child := os.fork()) == 0:
        os.environ[variable] = str(position)
        try:
            for _ in range(int(os.environ.get("REPEATS", 1))):
                check(position)
            count = len(counted_calls())
            check(f"the call after {position}")
            count_file.write_text(str(count))
            os._exit(0)
        except Exception as error:
            print("wrong:", repr(error), flush=True)
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    return int(count_file.read_text())


calls_made_with_fault_at(0)
names = counted_calls()
for position in itertools.count(1):
    # A third of all calls make events, whatever the routine, so most sweeps try only two of a run.
    is_repeat = names[max(position - 3, 0) : position] == ["cuEventCreate"] * 3
    if is_repeat and (routine, letters) not in (("dgemm", "NT"), ("dgesv", "random")):
        continue
    if calls_made_with_fault_at(position) < position:
        break
