"""gemm and trsm through ctypes, under any spelling, on matrices fenced by sentinels."""

import ctypes
import itertools
import mmap
import os
from dataclasses import dataclass

import numpy as np

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
CBLAS_CODES = {
    "side": {"L": 141, "R": 142},
    "uplo": {"U": 121, "L": 122},
    "trans": {"N": 111, "T": 112, "C": 113},
    "diag": {"N": 131, "U": 132},
}
PROCESS = ctypes.CDLL(None)


@dataclass(frozen=True)
class Spelling:
    prefix: str = ""
    suffix: str = ""
    cblas: bool = False
    row_major: bool = False

    def name(self, routine):
        middle = f"cblas_{routine}" if self.cblas else f"{routine}_"
        return self.prefix + middle + self.suffix


SPELLINGS = [
    Spelling(prefix, suffix, *form)
    for prefix, suffix, form in itertools.product(
        ["", "scipy_"], ["", "64_"], [(False, False), (True, False), (True, True)]
    )
]


def reference_library():
    return ctypes.CDLL(os.environ["REFERENCE_BLAS"])


class Matrix:
    """`values` with NaN between its columns (or rows), ending where an unmapped page begins."""

    def __init__(self, values, padding=0, row_major=False):
        stored = values if row_major else values.T
        lines, length = stored.shape
        self.ld = max(length, 1) + padding
        count = max((lines - 1) * self.ld + length, 0)
        size = -(-count * values.itemsize // mmap.PAGESIZE) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
        assert PROCESS.mprotect(ctypes.c_void_p(pages.ctypes.data + size), mmap.PAGESIZE, 0) == 0
        self.memory = pages[size - count * values.itemsize : size].view(values.dtype)
        self.memory[:] = np.nan
        strides = (self.ld * values.itemsize, values.itemsize)
        view = np.lib.stride_tricks.as_strided(self.memory, stored.shape, strides)
        self.values = view if row_major else view.T
        self.values[:] = values
        self.original = values.copy()
        self.original_bytes = self.memory.tobytes()

    def is_unchanged(self):
        return self.memory.tobytes() == self.original_bytes

    def take_result(self):
        """The values, having checked that nothing around them changed."""
        result = self.values.copy()
        self.values[:] = self.original
        assert self.is_unchanged(), "the padding was written"
        return result


def call(library, spelling, routine, options, *arguments):
    """`options` pairs a kind with its letter; the rest are sizes, NumPy scalars and matrices."""
    integer = ctypes.c_int64 if spelling.suffix else ctypes.c_int32

    def size(value):
        return integer(value) if spelling.cblas else ctypes.byref(integer(value))

    if spelling.cblas:
        raw = [101 if spelling.row_major else 102]
        raw += [CBLAS_CODES[kind][letter.upper()] for kind, letter in options]
    else:
        raw = [letter.encode() for _, letter in options]
    for argument in arguments:
        if isinstance(argument, Matrix):
            raw += [ctypes.c_void_p(argument.memory.ctypes.data), size(argument.ld)]
        elif isinstance(argument, int):
            raw.append(size(argument))
        elif spelling.cblas and routine[0] in "sd":
            raw.append((ctypes.c_float if routine[0] == "s" else ctypes.c_double)(argument))
        else:
            raw.append(argument.tobytes())
    library[spelling.name(routine)](*raw)


@dataclass
class Problem:
    """A gemm (b is set) or a trsm, on plain arrays."""

    routine: str
    letters: str
    alpha: complex
    a: np.ndarray
    c: np.ndarray
    b: np.ndarray = None
    beta: complex = 0

    def solve(self, library=PROCESS, spelling=SPELLINGS[0], padding=0):
        def stored(values):
            return Matrix(values, padding, spelling.row_major)

        scalar = TYPES[self.routine[0]]
        c = stored(self.c)
        if self.b is None:
            kinds = ["side", "uplo", "trans", "diag"]
            inputs = [stored(self.a)]
            arguments = [scalar(self.alpha), *inputs]
        else:
            kinds = ["trans", "trans"]
            inputs = [stored(self.a), stored(self.b)]
            k = self.a.shape[self.letters[0] in "Nn"]
            arguments = [k, scalar(self.alpha), *inputs, scalar(self.beta)]
        options = zip(kinds, self.letters, strict=True)
        call(library, spelling, self.routine, options, *self.c.shape, *arguments, c)
        assert all(matrix.is_unchanged() for matrix in inputs), "an input was written"
        return c.take_result()


def random_values(rng, letter, *shape):
    values = rng.uniform(-1, 1, shape)
    if letter in "cz":
        values = values + 1j * rng.uniform(-1, 1, shape)
    return np.asarray(values, TYPES[letter])


def random_gemm(rng, letter, letters, m, n, k, beta):
    """With beta = 0, C starts as NaN."""
    a = random_values(rng, letter, *((m, k) if letters[0] in "Nn" else (k, m)))
    b = random_values(rng, letter, *((k, n) if letters[1] in "Nn" else (n, k)))
    c = random_values(rng, letter, m, n) * (1 if beta else np.nan)
    return Problem(f"{letter}gemm", letters, random_values(rng, letter) + 2, a, c, b, beta)


def random_trsm(rng, letter, letters, m, n):
    """What the call must not reference is NaN."""
    side, uplo, _, diag = letters.upper()
    order = m if side == "L" else n
    a = random_values(rng, letter, order, order) / order
    lower = np.tri(order, dtype=bool)
    a[~lower if uplo == "L" else ~lower.T] = np.nan
    np.fill_diagonal(a, np.nan if diag == "U" else random_values(rng, letter, order) + 3)
    c = random_values(rng, letter, m, n)
    return Problem(f"{letter}trsm", letters, random_values(rng, letter) + 2, a, c)


def assert_close(result, expected, context):
    tolerance = 200 * np.finfo(expected.dtype).eps * max(np.abs(expected).max(), 1)
    assert np.abs(result - expected).max() <= tolerance, context
