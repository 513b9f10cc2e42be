"""NumPy's and SciPy's calls under `blasx run`, against plain and against their port to CuPy."""

import importlib.util
import os
import statistics
import sys
from pathlib import Path
from typing import Any

from solvers import compared, gain_cells
from tools import ms, noting_failure, print_table, run

SCRIPT = Path(__file__).with_name("numpy_calls.py")
SMALL_ORDERS = (50, 200, 500, 1000)
SMALL_ROUNDS = 3
MAX_RATIO = 1.1


def checked(plain: list[Any], ours: list[Any]) -> list[tuple[Any, Any]]:
    """One wrong result is noted as a failure, but does not cost the other rows."""
    pairs = list(zip(plain, ours, strict=True))
    for x, y in pairs:
        with noting_failure(x["label"]):
            compared([x], [y])
    return pairs


def best_ratios(plain: list[Any], ours: list[Any], **variables: Any) -> dict[str, float]:
    """Alternates the commands, and returns blasx's best time over plain's best for each call."""
    rounds = [checked(run(plain, **variables), run(ours, **variables)) for _ in range(SMALL_ROUNDS)]
    return {
        pairs[0][0]["label"]: min(y["seconds"] for _, y in pairs)
        / min(x["seconds"] for x, _ in pairs)
        for pairs in zip(*rounds, strict=True)
    }


def print_ratios(title: str, columns: dict[int, dict[str, float]]) -> None:
    labels = next(iter(columns.values()))
    rows = [[label, *(f"{x[label]:.2f}" for x in columns.values())] for label in labels]
    print_table([title, *map(str, columns)], rows)


class PortedBench:
    def __init__(self, build: Path, scale: float) -> None:
        self.launcher: list[Any] = [build / "blasx", "run", "--"]
        self.scale = scale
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
        confined: list[Any] = ["taskset", "-c", ",".join(map(str, cpus))]
        command: list[Any] = [sys.executable, SCRIPT, "small", order, threads]
        variables: dict[str, Any] = {"OPENBLAS_NUM_THREADS": 1} if threads > 1 else {}
        return best_ratios(confined + command, confined + self.launcher + command, **variables)

    def report_small(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        for title, used, threads in (("two cores", cpus[:2], 1), ("16 threads", cpus, 16)):
            columns = {order: self.small_ratios(order, used, threads) for order in SMALL_ORDERS}
            print_ratios(f"time over plain's, {title}", columns)

    def commands(self, script: str, plain_calls: int, our_calls: int) -> list[list[Any]]:
        """Returns plain's command and blasx's, which first starts CUDA with an untimed call."""
        command = [sys.executable, SCRIPT.with_name(script), self.scale]
        return [[*command, plain_calls], [*self.launcher, *command, our_calls, "start-cuda"]]

    def report_decompositions(self) -> None:
        """Each of blasx's calls is shown, since a failure on the GPU costs only the first ones."""
        rows = []
        for plain, ours in checked(*map(run, self.commands("decomposition_calls.py", 1, 3))):
            times = [plain["seconds"], *ours["times"]]
            gains = (f"{times[0] / times[call]:.1f}x" for call in (1, -1))
            rows.append([plain["label"], *map(ms, times), *gains])
        calls = ["blasx, first", "second", "steady"]
        print_table(["whole call", "plain", *calls, "first gain", "steady gain"], rows)

    def report_decomposition_sizes(self) -> None:
        """At the large orders plain has no route to learn, and one call can take seconds."""
        ratios = best_ratios(*self.commands("lapack_calls.py", 1, 4))
        columns: dict[int, dict[str, float]] = {}
        for label, ratio in ratios.items():
            routine, order = label.split(":")
            columns.setdefault(int(order), {})[routine] = ratio
        print_ratios("time over plain's", columns)
        over = [label for label, ratio in ratios.items() if ratio > MAX_RATIO]
        print(f"Over {MAX_RATIO:.2f}: {'; '.join(over) or 'none'}.\n")
