"""Whole NumPy calls under `blasx run`, against plain NumPy and against their port to CuPy."""

import importlib.util
import os
import statistics
import sys
from pathlib import Path
from typing import Any

from solvers import compared, gain_cells
from tools import ms, print_table, run

SCRIPT = Path(__file__).with_name("numpy_calls.py")
SMALL_ORDERS = (50, 200, 500, 1000)
SMALL_ROUNDS = 3


class PortedBench:
    def __init__(self, build: Path, scale: float) -> None:
        self.launcher, self.scale = [build / "blasx", "run", "--"], scale
        self.other_kernel = build / "bench/other_kernel.so"

    def time_large(self, launcher: list[Any], library: str, calls: int) -> list[Any]:
        return run([*launcher, sys.executable, SCRIPT, "large", library, self.scale, calls])

    def report_large(self) -> None:
        """CUDA starts during the first calls, which are not counted."""
        pairs = compared(
            self.time_large([], "numpy", 2), self.time_large(self.launcher, "numpy", 6)
        )
        ported = self.time_large([], "cupy", 3) if importlib.util.find_spec("cupy") else []
        compared([plain for plain, _ in pairs[: len(ported)]], ported)
        port = {result["label"]: result["seconds"] for result in ported}
        rows, gains, leads = [], [], []
        for plain, ours in pairs:
            label, gain = plain["label"], plain["seconds"] / ours["seconds"]
            gains += [] if label.startswith("SciPy") else [gain]
            leads += [port[label] / ours["seconds"]] if label in port else []
            times = map(ms, (plain["seconds"], port.get(label), ours["seconds"]))
            rows.append(
                [label, *times, f"{gain:.1f}x", f"{leads[-1]:.2f}x" if label in port else "-"]
            )
        print_table(["whole call", "plain", "CuPy", "blasx", "gain", "over CuPy"], rows)
        over_port = f", and {statistics.geometric_mean(leads):.2f}x over CuPy" if leads else ""
        print(f"NumPy's mean gain is {statistics.geometric_mean(gains):.1f}x{over_port}.\n")

    def report_first_solve(self) -> None:
        """userfaultfd is refused, as it is in a container, so no factor can become resident."""
        command = [sys.executable, SCRIPT, "first-solve", self.scale]
        ours = run([*self.launcher, *command], LD_PRELOAD=self.other_kernel, OTHER_KERNEL="denying")
        rows = [[x["label"], *gain_cells(x, y)] for x, y in compared(run(command), ours)]
        print_table(["without userfaultfd", "plain", "blasx", "gain"], rows)

    def small_ratios(self, order: int, cpus: list[int], threads: int) -> dict[str, float]:
        """Returns blasx's best time over plain's best, for each call."""
        confined = ["taskset", "-c", ",".join(map(str, cpus))]
        command = [sys.executable, SCRIPT, "small", order, threads]
        variables: dict[str, Any] = {"OPENBLAS_NUM_THREADS": 1} if threads > 1 else {}
        rounds = [
            compared(*(run([*confined, *x, *command], **variables) for x in ([], self.launcher)))
            for _ in range(SMALL_ROUNDS)
        ]
        return {
            pairs[0][0]["label"]: min(ours["seconds"] for _, ours in pairs)
            / min(plain["seconds"] for plain, _ in pairs)
            for pairs in zip(*rounds, strict=True)
        }

    def report_small(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        for title, used, threads in (("two cores", cpus[:2], 1), ("16 threads", cpus, 16)):
            columns = [self.small_ratios(order, used, threads) for order in SMALL_ORDERS]
            rows = [[label, *(f"{x[label]:.2f}" for x in columns)] for label in columns[0]]
            print_table([f"time over plain's, {title}", *map(str, SMALL_ORDERS)], rows)
