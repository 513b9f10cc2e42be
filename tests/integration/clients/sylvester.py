"""Usage: sylvester.py SCENARIO LIBRARY [PREFIX SUFFIX BITS]. Compares ?trsyl with the library's.

A call was solved in blocks if it added calls to gemm to the trace, since LAPACK's makes none.
"""

import ctypes
import itertools
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import blas
import numpy as np

THRESHOLD = 20  # as in LAPACK's own test of this routine
MIN_ORDER = 96

scenario, path, *spelling = sys.argv[1:]
prefix, suffix, bits = spelling or ("", "", "32")
library = ctypes.CDLL(path)
trace = Path(os.environ["BLASX_TRACE"])
rng = np.random.default_rng(0)


@dataclass
class Equation:
    """Each matrix has three rows of padding, and a column that OpenBLAS may read."""

    letter: str
    options: str
    sign: int
    m: int
    n: int
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    lds: tuple

    def solve(self, where):
        """Returns the whole array that holds X, and the scale and info."""
        integer = ctypes.c_int64 if bits == "64" else ctypes.c_int32
        sign, m, n, lda, ldb, ldc = (
            ctypes.byref(integer(value)) for value in (self.sign, self.m, self.n, *self.lds)
        )
        a, b, x = (matrix.copy(order="F") for matrix in (self.a, self.b, self.c))
        scale, info = np.full(2, 7, x.real.dtype), np.full(2, -77, integer)
        where[f"{prefix}{self.letter}trsyl_{suffix}"](
            *(option.encode() for option in self.options),
            *(sign, m, n, a.ctypes, lda, b.ctypes, ldb, x.ctypes, ldc, scale.ctypes, info.ctypes),
            *[ctypes.c_size_t(1)] * 2,
        )
        assert (a.tobytes(), b.tobytes()) == (self.a.tobytes(), self.b.tobytes())
        assert (scale[1], info[1]) == (7, -77)
        return x, scale[0], info[0]

    def residual_ratio(self, x):
        def operator(stored, order, option):
            t = np.triu(stored[:order, :order], 0 if self.letter in "cz" else -1).astype(complex)
            return t if option in "Nn" else t.conj().T

        a, b = operator(self.a, self.m, self.options[0]), operator(self.b, self.n, self.options[1])
        x = x[: self.m, : self.n]
        left = np.einsum("ik,kj", a, x) + self.sign * np.einsum("ik,kj", x, b)
        bound = np.finfo(x.dtype).eps * (abs(a).max() + abs(b).max()) * abs(x).max()
        return abs(left - self.c[: self.m, : self.n]).max() / bound


def padded(values):
    stored = np.full(np.add(values.shape, (3, 1)), np.nan, values.dtype, order="F")
    stored[:-3, :-1] = values
    return stored


def schur_form(letter, order, centre, pairs):
    """`pairs` is the chance that a 2 x 2 block starts in a free row. What is not used is NaN."""
    t = np.triu(blas.random_values(rng, letter, order, order)) / order**0.5
    t += np.diag(centre + blas.random_values(rng, letter, order) / 2)
    t[np.tril_indices(order, -1 if letter in "cz" else -2)] = np.nan
    row = 0
    while letter in "sd" and row + 1 < order:
        if rng.random() < pairs:
            t[row + 1, row + 1] = t[row, row]
            t[row, row + 1], t[row + 1, row] = rng.uniform(0.2, 1), -rng.uniform(0.2, 1)
            row += 1
        row += 1
    return padded(t)


def random_equation(letter, options="NN", sign=1, m=MIN_ORDER, n=40, pairs=0.0):
    a, b = schur_form(letter, m, 2, pairs), schur_form(letter, n, 2 * sign, pairs)
    c = padded(blas.random_values(rng, letter, m, n))
    return Equation(letter, options, sign, m, n, a, b, c, (len(a), len(b), len(c)))


def filled(equation, value):
    """A NaN below the diagonal can turn off LAPACK's test for close eigenvalues."""
    for t in (equation.a, equation.b):
        t[np.isnan(t)] = value
    return equation


def solve_with_blasx(equation):
    before = trace.stat().st_size if trace.exists() else 0
    result = equation.solve(blas.PROCESS)
    return result, trace.exists() and trace.stat().st_size > before


def check_blocked(equation):
    (x, scale, info), used_gemm = solve_with_blasx(equation)
    context = equation.letter, equation.options, equation.sign, equation.m, equation.n
    assert (used_gemm, scale, info) == (True, 1, 0), context
    assert equation.residual_ratio(x) < THRESHOLD, context
    expected = equation.solve(library)[0]
    tolerance = THRESHOLD * np.finfo(x.dtype).eps * np.nanmax(abs(expected))
    assert np.allclose(x, expected, 0, tolerance, equal_nan=True), context
    assert x.tobytes() != expected.tobytes() or min(equation.m, equation.n) == 1, context


def check_handed_back(equation, after_gemm=False):
    """Returns the library's scale and info."""
    ours, used_gemm = solve_with_blasx(equation)
    theirs = equation.solve(library)
    assert [x.tobytes() for x in ours] == [x.tobytes() for x in theirs], equation.letter
    assert used_gemm == after_gemm, equation.letter
    return theirs[1:]


def every_option(letters="sdcz"):
    for letter in letters:
        for trans in itertools.product("NC" if letter in "cz" else "NTC", repeat=2):
            for sign in (1, -1):
                yield letter, "".join(trans), sign


def options():
    for choice in every_option():
        check_blocked(random_equation(*choice, m=97, n=53, pairs=0.5))
    check_blocked(random_equation("d", "nt"))
    check_blocked(random_equation("z", "cn"))


def shapes():
    """With nothing but 2 x 2 blocks, every cut at an odd row has to move."""
    sizes = [(96, 1), (1, 96), (2, 301), (301, 3), (17, 130), (110, 110)]
    for (m, n), letter, trans in itertools.product(sizes, "dc", ["NC", "CN"]):
        check_blocked(random_equation(letter, trans, -1, m, n, pairs=1))


def types():
    for letter in "sdcz":
        check_blocked(random_equation(letter, "NC", pairs=0.5))
        assert check_handed_back(random_equation(letter, m=MIN_ORDER - 1)) == (1, 0)


def once():
    equation = random_equation("d", "NT", pairs=0.5)
    check_blocked(equation)
    print(equation.solve(blas.PROCESS)[0].tobytes().hex())


def left_alone():
    for letter in "sdcz":
        assert check_handed_back(random_equation(letter)) == (1, 0)


def rounding():
    upward = 0x800 if os.uname().machine == "x86_64" else 0x400000
    assert ctypes.CDLL("libm.so.6").fesetround(upward) == 0
    left_alone()


def below_the_diagonal():
    """Numbers there do not count, except that LAPACK takes its threshold from them too."""
    for letter in "sdcz":
        equation = random_equation(letter, pairs=0.5)
        clean = equation.solve(blas.PROCESS)[0]
        assert filled(equation, 5).solve(blas.PROCESS)[0].tobytes() == clean.tobytes()
        equation.a[90, 0] = 1e30
        assert check_handed_back(equation) == (1, 1)


def close_eigenvalues():
    """One large element, in no diagonal block, makes a gap too small for LAPACK."""
    for (letter, trans, sign), large in itertools.product(every_option(), "ab"):
        equation = filled(random_equation(letter, trans, sign), 0)
        getattr(equation, large)[0, 39] = 1e4
        value = equation.a[50, 50] + 5e3 * np.finfo(equation.a.dtype).eps
        equation.b[20, 20] = -sign * (value if trans.count("N") != 1 else value.conjugate())
        assert check_handed_back(equation)[1] == 1


def close_to_a_2x2_block():
    for letter, sign, (first, second) in itertools.product("sd", (1, -1), ["ab", "ba"]):
        equation = filled(random_equation(letter, sign=sign), 0)
        equation.a[0, 90] = 1e4
        # The eigenvalues are far apart, but the block is so far from normal that a pivot is small.
        getattr(equation, first)[20:22, 20:22] = [
            [9, 1],
            [-5e3 * np.finfo(equation.a.dtype).eps, 9],
        ]
        getattr(equation, second)[30, 30] = -9 * sign
        assert check_handed_back(equation)[1] == 1

        equation = random_equation(letter, sign=sign)
        equation.a[:2, :2] = equation.b[30:32, 30:32] = [[0, 1], [-1, 0]]
        assert check_handed_back(equation, after_gemm=True)[1] == 1


def scaling():
    for letter in "sdcz":
        limits = np.finfo(blas.TYPES[letter])
        # LAPACK's bound falls as m n grows, so only the whole equation exceeds the first.
        for size in (limits.eps / limits.tiny / 2000, limits.max / 1000):
            equation = random_equation(letter)
            equation.a *= 2**-12
            equation.b *= 2**-12
            equation.c[0, 39] = size * 2**-10
            assert check_handed_back(equation, after_gemm=True)[0] < 1

        equation = filled(random_equation(letter), 0)
        equation.a *= limits.tiny / limits.eps * 500
        equation.b *= limits.tiny / limits.eps * 500
        assert check_handed_back(equation)[1] == 1


def not_finite():
    for letter, name, value in itertools.product("sdcz", "abc", (np.nan, np.inf)):
        equation = random_equation(letter)
        getattr(equation, name)[1, 39] = value
        check_handed_back(equation)
    for letter in "sdcz":
        equation = random_equation(letter)
        equation.a[0, 90] = 1000
        equation.c[90, 39] = np.finfo(equation.c.dtype).max / 16
        check_handed_back(equation, after_gemm=True)


def overlapping_blocks():
    for letter, name in itertools.product("sd", "ab"):
        equation = random_equation(letter)
        getattr(equation, name)[[20, 21], [19, 20]] = 0.5
        check_handed_back(equation)


def invalid():
    equation = random_equation("z", n=100)
    changes = {
        -1: {"options": "TN"},
        -2: {"options": "N?"},
        -3: {"sign": 0},
        -4: {"m": -1},
        -5: {"n": -1},
        -7: {"lds": (95, 103, 99)},
        -9: {"lds": (99, 99, 99)},
        -11: {"lds": (99, 103, 95)},
        0: {"m": 0},
    }
    for info, change in changes.items():
        assert check_handed_back(replace(equation, **change))[1] == info


globals()[scenario]()
