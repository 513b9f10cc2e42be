"""Usage: threshold_calls.py blas|lapack LETTER

Makes calls whose volume is exactly that of `min_size = 12`, and calls just under it. It checks each
result, and prints whether the call reached the fake CUDA.
"""

import json
import os
import sys

import blas
import lapack
import numpy as np
from matrices import Source
from solver_checks import THRESHOLD, Trial, variants

# Each dimension is by far the largest in one shape, so a volume that is computed from the wrong
# dimensions is too small for at least one of them. An unused dimension is 1.
BLAS_SHAPES = {
    "m n k": [(288, 2, 3), (3, 288, 2), (2, 3, 288)],
    "n k": [(1, 24, 3), (1, 2, 432)],
    "left": [(24, 3, 1), (2, 432, 1)],
    "right": [(3, 24, 1), (432, 2, 1)],
    "m n": [(72, 1, 2), (2, 1, 72)],
    "n": [(12, 1, 1)],
}
# The shapes are m, n and nrhs.
LAPACK_SHAPES = {
    "m n nrhs": [(432, 2, 1), (2, 432, 1), (4, 3, 144), (3, 4, 144)],
    "m n": [(432, 2, 1), (2, 432, 1)],
    "m n k": [(432, 2, 1)],
    "n nrhs": [(1, 12, 1), (1, 2, 432)],
    "substitution": [(1, 24, 3), (1, 2, 432)],
    "n": [(1, 12, 1)],
}


def around_threshold(shapes):
    """The first call of a symbol never takes the shortcut, so one extra call leads the way."""
    cases = []
    for shape in shapes:
        cases += [(False, [size - (size == max(shape)) for size in shape]), (True, list(shape))]
    return [cases[0], *cases]


def observed(description, function, *arguments, **options):
    with open(os.environ["FAKE_CUDA_LOG"], "a+") as log:
        result = function(*arguments, **options)
        on_gpu = any(line.startswith(("cublas", "cusolver")) for line in log)
    print(json.dumps(description | {"on_gpu": on_gpu}))
    return result


def dimensions(signature):
    return " ".join(name for name in signature.split() if name in ("m", "n", "k", "nrhs"))


def try_blas(rng, routine, spelling):
    kinds, names = blas.SIGNATURES[routine[1:]]
    for side in "LR" if "side" in kinds else [None]:
        shapes = BLAS_SHAPES[{"L": "left", "R": "right", None: dimensions(names)}[side]]
        for is_large, shape in around_threshold(shapes):
            letters = [rng.choice(list(choices)) for choices in blas.option_choices(routine)]
            if side:
                letters[0] = rng.choice([side, side.lower()])
            problem = blas.random_problem(rng, routine, "".join(letters), *shape)
            case = {"routine": routine, "symbol": spelling.name(routine), "is_large": is_large}
            case |= {"row_major": spelling.row_major, "options": problem.letters, "shape": shape}
            # OpenBLAS's complex gemv reads past the end of its operands.
            result = observed(case, problem.solve, spelling=spelling, is_fenced=False)
            blas.assert_close(result, problem.reference(), case)


def try_lapack(letter, op, spelling):
    routine = lapack.routine_name(letter, op)
    kind = "substitution" if op.endswith("trs") else dimensions(lapack.SIGNATURES[op])
    for is_large, shape in around_threshold(LAPACK_SHAPES[kind]):
        case = {"routine": routine, "symbol": spelling.name(routine), "is_large": is_large}
        case["shape"] = shape

        def run(given, case=case):
            return observed(case, lapack.call, letter, op, given, spelling=spelling)

        trial = Trial(letter, Source(0, letter, "random"), shape, variants(op)[0], run)
        assert trial.worst(op) < THRESHOLD, case


interface, letter = sys.argv[1:]
# OpenBLAS serves the plain names with 32-bit integers, and NumPy's own copy the others with 64.
SPELLINGS = [x for x in blas.SPELLINGS if x.prefix + x.suffix in ("", "scipy_64_")]
rng = np.random.default_rng(0)
for spelling in SPELLINGS:
    if interface == "blas":
        for routine in blas.ROUTINES:
            if routine[0] == letter:
                try_blas(rng, routine, spelling)
    elif not spelling.cblas:
        for op in lapack.operations(letter):
            try_lapack(letter, op, spelling)
