"""Measures programs that call from many threads or processes at once."""

import os
import statistics
from pathlib import Path

from cases import Case
from tools import ms, print_table, run, steady

ORDERS = [32, 128, 256, 512, 1024]
# Up to this order blasx should make no difference, and one run's noise would pass for one.
MAX_REPEATED_ORDER = 128
REPEATS = 3
SECONDS = 4
BESIDE_ORDER = 1536
SOLVER_ORDER = 8000
BOUND_CALLS = 150


class CallersBench:
    def __init__(self, build: Path) -> None:
        self.programs = build / "bench"
        self.library = build / "libblas.so"

    def rates(self, kind: str, order: int) -> list[str]:
        command = [self.programs / "callers", kind, order, len(os.sched_getaffinity(0)), SECONDS]
        pairs = [
            [run(command, LD_PRELOAD=x, OPENBLAS_NUM_THREADS=1)[0] for x in ("", self.library)]
            for _ in range(REPEATS if order <= MAX_REPEATED_ORDER else 1)
        ]
        gains = (
            statistics.median(ours[span] / plain[span] for plain, ours in pairs)
            for span in ("whole", "late")
        )
        return [
            f"{kind}, n = {order}",
            f"{statistics.median(plain['whole'] for plain, _ in pairs):.0f}",
            *(f"{gain:.2f}x" for gain in gains),
        ]

    def report_rates(self, kind: str, orders: list[int]) -> None:
        header = ["dgemm", "plain, GFLOP/s", "gain", "gain in the last third"]
        print_table(header, (self.rates(kind, order) for order in orders or ORDERS))

    def times_beside(self, solver_order: int, preload: Path | str) -> list[str]:
        command = [self.programs / "callers", "beside", BESIDE_ORDER, solver_order, SECONDS]
        seconds = sorted(call["seconds"] for call in run(command, LD_PRELOAD=preload))
        return [str(len(seconds)), ms(statistics.median(seconds)), *map(ms, seconds[-3:])]

    def report_beside(self) -> None:
        print_table(
            [f"dgemm {BESIDE_ORDER}", "calls", "median", "third longest", "second", "longest"],
            [
                ["plain, alone", *self.times_beside(0, "")],
                [
                    f"blasx, beside dsyevd {SOLVER_ORDER}",
                    *self.times_beside(SOLVER_ORDER, self.library),
                ],
            ],
        )

    def time_bound(self, binds: str) -> str:
        command = [self.programs / "time_calls", Case.square("dgemm", 4096).argument(BOUND_CALLS)]
        (result,) = run(command, LD_PRELOAD=self.library, OMP_PROC_BIND=binds)
        return ms(steady(result["seconds"]))

    def report_bound(self) -> None:
        rows = ([binds, self.time_bound(binds)] for binds in ("false", "true"))
        print_table(["OMP_PROC_BIND", "dgemm 4096"], rows)
