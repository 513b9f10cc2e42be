"""Usage: calls.py ROUTINE:LETTERS:M:N:K:BETA... Compares each with the reference BLAS."""

import sys

import blas
import numpy as np

rng = np.random.default_rng(0)
for case in sys.argv[1:]:
    routine, letters, *numbers = case.split(":")
    problem = blas.random_problem(rng, routine, letters, *map(int, numbers))
    blas.assert_close(problem.solve(padding=2), problem.reference(), case)
