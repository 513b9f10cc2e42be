"""Times single LAPACK routines at small orders, through SciPy's thinnest wrappers.

Usage: lapack_calls.py SCALE LARGE_CALLS [start-cuda]
"""

import ctypes
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from call_timer import Digest, Step, magnitude, report, start_cuda
from matrices import definite, general, indefinite, stable
from scipy.linalg import cython_lapack, lapack

ORDERS = (16, 32, 64, 128, 256, 512, 1024)
# By the later half of these calls, blasx has tried its routes and CUDA has loaded its kernels.
CALLS, MIN_SECONDS = 6, 0.02
LARGE_ORDER = 512
# A square trsyl of the largest order would take a third of plain's whole time.
MAX_SYLVESTER_COLUMNS = 256


def lq_routine(name: str, sizes: int) -> Any:
    """SciPy offers gelqf and orglq only to Cython. They take `sizes` orders before the matrix."""
    capsule, api = ctypes.py_object(cython_lapack.__pyx_capi__[name]), ctypes.pythonapi
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    address = api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
    routine = ctypes.CFUNCTYPE(None)(address)

    def call(a: Any, tau: Any, lwork: int) -> tuple[Any, Any]:
        a, tau, work = a.copy("F"), tau.copy(), np.empty(lwork)
        n, length, info = (ctypes.byref(ctypes.c_int(x)) for x in (len(a), lwork, 0))
        routine(*[n] * sizes, a.ctypes, n, tau.ctypes, work.ctypes, length, info)
        return a, tau

    return call


def part(index: int, rows: int | None = None) -> Digest:
    return lambda result: magnitude(np.atleast_1d(result[index])[:rows])


def routines_at(n: int) -> Iterator[tuple[str, Step, Digest]]:
    """Each digest uses a part of the result that is unique but for signs and order."""
    a, s, p, t = map(np.asfortranarray, (general(n, n), indefinite(n), definite(n), stable(n)))
    h, z = map(np.asfortranarray, (indefinite(n, complex), general(n, n, complex)))
    # SciPy's default is the least workspace allowed, which turns LAPACK's blocking off.
    lwork, tenth = 128 * n + 8192, max(n // 10, 1)
    yield "dgeev", partial(lapack.dgeev, a, compute_vl=0, lwork=lwork), part(0)
    yield "dgees", partial(lapack.dgees, lambda *_: 0, a, lwork=lwork), part(2)
    t = np.asfortranarray(np.triu(t))
    m = min(n, MAX_SYLVESTER_COLUMNS)
    yield "dtrsyl", partial(lapack.dtrsyl, t, t[:m, :m].copy("F"), a[:, :m]), part(0)

    ldl, udu = lapack.dsytrf(s, lwork=lwork)[:2], lapack.zhetrf(h, lwork=lwork)[:2]
    yield "dsytrs", partial(lapack.dsytrs, *ldl, a), part(0)
    yield "dsytrs, one vector", partial(lapack.dsytrs, *ldl, a[:, :1]), part(0)
    yield "dsycon", partial(lapack.dsycon, *ldl, n), part(0)
    # The factors depend on the choice of pivots, but a solution does not.
    step = partial(lapack.zhetrf, h, lwork=lwork)
    yield "zhetrf", step, lambda x: magnitude(lapack.zhetrs(*x[:2], z[:, :1])[0])
    yield "zhetrs", partial(lapack.zhetrs, *udu, z), part(0)
    yield "zhesv", partial(lapack.zhesv, h, z[:, :1], lwork=lwork), part(2)
    yield "zhecon", partial(lapack.zhecon, *udu, n), part(0)
    for name, factors in (("dsytri", ldl), ("zhetri", udu)):
        if hasattr(lapack, name):  # SciPy 1.15 lacks them.
            yield name, partial(getattr(lapack, name), *factors), part(0)

    yield "dsygv", partial(lapack.dsygv, s, p, lwork=lwork), part(0)
    yield "dsygvx", partial(lapack.dsygvx, s, p, range="I", iu=tenth, lwork=lwork), part(0, tenth)
    yield "dsyevx", partial(lapack.dsyevx, s, range="I", iu=tenth, lwork=lwork), part(0, tenth)

    yield "dgeqp3", partial(lapack.dgeqp3, a, lwork), lambda x: magnitude(np.triu(x[0]) ** 2)
    qr = lapack.dgeqrf(a, lwork)[:2]
    yield "dormqr", partial(lapack.dormqr, "L", "N", *qr, s, lwork), part(0)
    gelqf = partial(lq_routine("dgelqf", 2), a, np.empty(n), lwork)
    yield "dgelqf", gelqf, part(0)
    yield "dorglq", partial(lq_routine("dorglq", 3), *gelqf(), lwork), part(0)
    tall, b, free = a[:, : n // 2], s[:, :1], np.zeros(n // 2, np.int32)
    # gelsy overwrites the pivots, and would take them as fixed columns in the next call.
    yield "dgelsy", lambda: lapack.dgelsy(tall, b, free.copy(), 1e-12, lwork), part(1, n // 2)
    yield "dgelss", partial(lapack.dgelss, tall, b, lwork=lwork), part(1, n // 2)
    yield "dlauum", partial(lapack.dlauum, t), part(0)


scale, large_calls = float(sys.argv[1]), int(sys.argv[2])
# Freeing a large block makes glibc keep smaller ones. Starting CUDA must not give blasx that lead.
np.empty(31 << 20, np.uint8)
if "start-cuda" in sys.argv:
    start_cuda(scale)
for order in (n for n in ORDERS if n <= max(ORDERS[-1] * scale, ORDERS[0])):
    calls = large_calls if order >= LARGE_ORDER else CALLS
    for routine, step, digest in routines_at(order):
        report(f"{routine}:{order}", step, digest, calls, MIN_SECONDS)
