"""Usage: random_calls.py SEED COUNT LARGEST. Compares random calls with the reference BLAS."""

import sys

import blas
import numpy as np


def random_problem(rng, largest):
    def pick(choices):
        return choices[rng.integers(len(choices))]

    letter = pick("sdcz")
    m, n, k = (int(rng.integers(1, pick([4, largest, largest, largest]) + 1)) for _ in range(3))
    case = pick([str.upper, str.lower])
    if rng.integers(2):
        beta = pick([0, 1, blas.random_values(rng, letter)])
        return blas.random_gemm(rng, letter, case(pick("NTC") + pick("NTC")), m, n, k, beta)
    letters = pick("LR") + pick("LU") + pick("NTC") + pick("NU")
    return blas.random_trsm(rng, letter, case(letters), m, n)


seed, count, largest = map(int, sys.argv[1:])
rng = np.random.default_rng(seed)
reference = blas.reference_library()
for index in range(count):
    problem = random_problem(rng, largest)
    spelling = blas.SPELLINGS[index % len(blas.SPELLINGS)]
    result = problem.solve(spelling=spelling, padding=int(rng.integers(3) * 2))
    context = (index, spelling, problem.routine, problem.letters, problem.a.shape, problem.c.shape)
    blas.assert_close(result, problem.solve(reference), context)
