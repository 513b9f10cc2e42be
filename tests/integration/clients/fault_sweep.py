"""Usage: fault_sweep.py PRELOAD SERVER VARIABLE ROUTINE LETTERS M N K

Makes each CUDA call of one problem fail in turn, each time in a fresh process, and checks the
result of that call and of the next. For a solver, LETTERS is the kind of matrix, and the
variable VARIANT may choose its options.
"""

import functools
import itertools
import os
import sys
from pathlib import Path

import blas
import lapack
import numpy as np
from matrices import Source
from remote import RemoteLibrary, Server
from solver_checks import THRESHOLD, Trial, variants

preload, program, variable, routine, letters, *sizes = sys.argv[1:]
is_solver = routine[1:] in lapack.SIGNATURES
# OpenBLAS's solvers read past the end of their arguments.
slack_bytes = 8192 if is_solver else 0
server = Server(["env", f"LD_PRELOAD={preload}", program, str(slack_bytes)])
log = Path(os.environ["FAKE_CUDA_LOG"])
device = os.environ.get("FAKE_CUDA_FAIL_DEVICE")


def check_blas(library):
    problem = blas.random_problem(np.random.default_rng(0), routine, letters, *map(int, sizes))
    if "BLASX_SPARSE_MAX_DENSITY" in os.environ:
        blas.thinned(np.random.default_rng(0), problem, 0.2)
    blas.assert_close(problem.solve(library), problem.reference(), routine)


def check_solver(library):
    letter, op = routine[0], routine[1:]
    run = functools.partial(lapack.call, letter, op, library=library)
    options = variants(op)[int(os.environ.get("VARIANT", 0))]
    trial = Trial(letter, Source(0, letter, letters), map(int, sizes), options, run)
    assert trial.worst(op) < THRESHOLD


check = check_solver if is_solver else check_blas
requests, right_answers = [], []


def record(request, answer_size):
    requests.append((request, answer_size))
    return server.exchange(request, answer_size)


def repeat_requests():
    """Most faults lead to the same few answers, and each of those is checked only once."""
    answers = [server.exchange(*request) for request in requests]
    if answers not in right_answers:
        remaining = iter(answers)
        check(RemoteLibrary(lambda *_: next(remaining)))
        right_answers.append(answers)


def calls_made_with_fault_at(position):
    """Returns the log's lines for the calls that count towards the position."""
    log.unlink(missing_ok=True)
    try:
        with server.fresh_process(variable, position):
            for _ in range(int(os.environ.get("REPEATS", 1))):
                repeat_requests()
            lines = log.read_text().splitlines()
            repeat_requests()
    except AssertionError as error:
        raise AssertionError(f"with {variable}={position}") from error
    return [line for line in lines if f" {device} " in line] if device else lines


with server.fresh_process(variable, 0):
    check(RemoteLibrary(record))
names = [line.split()[0] for line in calls_made_with_fault_at(0)]
for position in itertools.count(1):
    # A third of all calls create events, whatever the routine. Most sweeps try two in a row.
    is_repeat = names[max(position - 3, 0) : position] == ["cuEventCreate"] * 3
    if is_repeat and (routine, letters) not in (("dgemm", "NT"), ("dgesv", "random")):
        continue
    if len(calls_made_with_fault_at(position)) < position:
        break
server.close()
