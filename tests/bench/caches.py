"""What pins and resident copies gain, with default settings."""

import importlib.util
import itertools
import statistics
import sys
from pathlib import Path
from typing import Any

from baseline import Figures
from cases import Case
from tools import check_route, ms, print_table, run, run_traced, steady, warm

PINNED_CALLS = 100
# Each row has a label, a function in loops.py, and its number of calls without and with blasx.
STEADY_LOOPS = [
    ("a @ x, float32 10000x10000", "product", 200, 2000),
    ("a @ w, 20000x10000 by 60", "thin", 10, 200),
    ("dtrsv 10000", "triangular", 20, 400),
]
# These are timed from the first call to the last, with the same number of calls either way.
WHOLE_LOOPS = [
    ("300 cg iterations on g @ g.T, order 16000", "solver_on_gram", 300),
    ("the same on g + g.T, so that CUDA starts meanwhile", "solver_on_sum", 300),
    ("150 of a @ x, rewriting a each time", "rewritten", 150),
]


def loop_command(*arguments: Any) -> list[Any]:
    return [sys.executable, Path(__file__).with_name("loops.py"), *arguments]


class CacheBench:
    def __init__(self, build: Path, library: Path) -> None:
        self.programs = build / "bench"
        self.library = library

    def loop(self, *arguments: Any, preload: bool = True, **variables: Any) -> Any:
        library = self.library if preload else ""
        return run(loop_command(*arguments), LD_PRELOAD=library, **variables)[0]["seconds"]

    def report_numpy(self) -> None:
        (result,), records = run_traced(loop_command("square", 15), LD_PRELOAD=self.library)
        check_route("NumPy's a @ b", records)
        ours = steady(result["seconds"])
        rows = [["blasx", ms(ours), "-"]]
        for label, name in (("plain", "square"), ("ported to CuPy", "square_in_cupy")):
            if name == "square" or importlib.util.find_spec("cupy"):
                seconds = warm(self.loop(name, 3, preload=False))
                rows.append([label, ms(seconds), f"{seconds / ours:.1f}x"])
        print_table(["NumPy a @ b, 8192", "time", "over blasx's"], rows)

    def measure_resident(self) -> Figures:
        figures: Figures = {}
        for label, name, _, calls in STEADY_LOOPS:
            seconds = self.loop(name, calls)
            figures |= {label: steady(seconds), f"{label}, all {calls} calls": sum(seconds)}
        for label, name, calls in WHOLE_LOOPS:
            figures[label] = sum(self.loop(name, calls))
        return {label: seconds * 1e3 for label, seconds in figures.items()}

    def report_resident(self) -> None:
        rows, ours = [], {}
        for label, name, plain_calls, calls in STEADY_LOOPS:
            plain = steady(self.loop(name, plain_calls, preload=False))
            seconds = ours[name] = self.loop(name, calls)
            times = [ms(plain), ms(steady(seconds)), f"{plain / steady(seconds):.1f}x"]
            rows.append([label, str(calls), *times, ms(sum(seconds))])
        print_table(["loop", "calls", "plain", "blasx", "gain", "all calls, blasx"], rows)
        seconds = ours["product"]
        moved = next(i for i, x in enumerate(seconds) if x < 2 * steady(seconds))
        spans = ", ".join(
            f"{statistics.median(seconds[i : i + 100]) * 1e3:.3f} from call {i}"
            for i in (100, 500, moved, 1900)
        )
        print(f"a @ x, in ms, over 100 calls: {spans}.\n")

        rows = []
        for label, name, calls in WHOLE_LOOPS:
            plain, total = (
                sum(self.loop(name, calls, preload=preload)) for preload in (False, True)
            )
            rows.append([label, ms(plain), ms(total), f"{plain / total:.2f}x"])
        print_table(["whole loop", "plain", "blasx", "gain"], rows)

    def time_dgemm(self, client: str, order: int, pin: str) -> float:
        """min_size is set because a program this short would not start CUDA by default."""
        variables: dict[str, Any] = {"BLASX_PIN": pin, "BLASX_MIN_SIZE": order}
        if client == "NumPy":
            return steady(self.loop("recurring", PINNED_CALLS, order, **variables))
        command = [self.programs / "time_calls", Case.square("dgemm", order).argument(PINNED_CALLS)]
        return steady(run(command, LD_PRELOAD=self.library, **variables)[0]["seconds"])

    def report_pinned(self) -> None:
        rows = []
        for client, order in itertools.product(("NumPy", "C, written by all cores"), (1024, 2048)):
            off, auto = (self.time_dgemm(client, order, pin) for pin in ("off", "auto"))
            rows.append([f"dgemm {order}", client, ms(off), ms(auto), f"{off / auto:.2f}x"])
        print_table(["recurring buffers", "client", "pin = off", "pin = auto", "gain"], rows)
