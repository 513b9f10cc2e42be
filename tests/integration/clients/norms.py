"""Usage: norms.py. Compares large norms with the CPU library's."""

import ctypes
import itertools

import blas
import lapack
import numpy as np

rng = np.random.default_rng(0)
ROUTINES = [x + stem for stem in ("lange", "lansy") for x in "sdcz"] + ["clanhe", "zlanhe"]


def norm(library, routine, kind, uplo, a, rows):
    function = library[routine + "_"]
    function.restype = ctypes.c_float if routine[0] in "sc" else ctypes.c_double
    m, n, ld = (ctypes.byref(ctypes.c_int(size)) for size in (rows, a.shape[1], len(a)))
    work, one = np.zeros(rows), ctypes.c_size_t(1)
    second = m if routine.endswith("ge") else uplo.encode()
    return function(kind.encode(), second, n, a.ctypes, ld, work.ctypes, one, one)


def stored(routine, uplo, rows, cols):
    """Whatever must not be read is NaN, including three rows of padding."""
    a = np.full((rows + 3, cols), np.nan, blas.TYPES[routine[0]], order="F")
    values = rng.normal(size=(rows, cols)) * rng.uniform(0.5, 2, (rows, 1))
    a[:rows] = values + (1j * values[::-1] if routine[0] in "cz" else 0)
    if not routine.endswith("ge"):
        a[:rows][~blas.triangle(uplo, rows)] = np.nan
    if routine.endswith("he"):
        np.fill_diagonal(a[:rows].imag, np.nan)
    return a


def compare(routine, kind, uplo, a, rows):
    blas.PROCESS.manual_clock_advance(ctypes.c_int64(2 * 10**9))  # ends any pause for late threads
    ours, theirs = (norm(x, routine, kind, uplo, a, rows) for x in (blas.PROCESS, lapack.cpu()))
    tolerance = 20 * np.finfo(a.dtype).eps if routine[0] in "cz" else 0
    assert np.isclose(ours, theirs, tolerance, 0, equal_nan=True), (routine, kind, ours, theirs)


for routine, uplo in itertools.product(ROUTINES, "Lu"):
    shape = (
        (1030, 1030) if not routine.endswith("ge") else (4, 300_000) if uplo == "L" else (1500, 700)
    )
    a = stored(routine, uplo.upper(), *shape)
    for kind in "1oIMF":
        compare(routine, kind, uplo, a, shape[0])
    for value in (np.nan, np.inf):
        a[2, 2] = value
        compare(routine, "1", uplo, a, shape[0])
