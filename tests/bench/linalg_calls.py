"""Usage: linalg_calls.py ORDER CALLS. Times whole NumPy and SciPy calls, and LAPACK within them."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg as sl
from tools import read_trace, steady

order, calls = map(int, sys.argv[1:])
trace = Path(os.environ.get("BLASX_TRACE", os.devnull))


def report(label: str, step: Callable[[], Any], repeats: int) -> Any:
    whole, inside = [], []
    for _ in range(repeats):
        trace.write_text("")
        started = time.perf_counter()
        result = step()
        whole.append(time.perf_counter() - started)
        inside.append(sum(record["seconds"] for record in read_trace(trace)))
    main = result[1 if label.startswith("svd") else 0] if isinstance(result, tuple) else result
    values = np.diag(main) if main.ndim == 2 else main
    # A value's sign counts, but values of opposite signs cannot cancel.
    digest = float((np.abs(values) + values / 2).sum())
    times = {"seconds": steady(whole), "inside": steady(inside)}
    print(json.dumps({"label": label, "digest": digest} | times))
    return result


rng = np.random.default_rng(0)
a, b = rng.random((order, order)) - 0.5, rng.random(order)
half = a[: order // 2, : order // 2].copy()
definite = a + a.T + order * np.eye(order)

report(f"svd {len(half)}", lambda: np.linalg.svd(half), calls)
report(f"eigh {len(half)}", lambda: np.linalg.eigh(half), calls)
report(f"solve {order}", lambda: np.linalg.solve(a, b), calls)
report(f"slogdet {order}", lambda: (np.linalg.slogdet(a)[1][None],), calls)
report(f"cholesky {order}", lambda: np.linalg.cholesky(definite), calls)
report(f"qr {order}, only R", lambda: np.linalg.qr(a, "r"), calls)

lu, (factor, _) = sl.lu_factor(a), sl.cho_factor(definite)
solves = 8 * calls
report(f"lu_solve {order}", lambda: sl.lu_solve(lu, b), solves)
for checks in (True, False):
    unchecked = "" if checks else ", unchecked"
    report(
        f"cho_solve {order}{unchecked}",
        lambda: sl.cho_solve((factor, False), b, check_finite=checks),  # noqa: B023
        solves,
    )
    report(
        f"solve_triangular {order}{unchecked}",
        lambda: sl.solve_triangular(factor, b, check_finite=checks),  # noqa: B023
        solves,
    )
