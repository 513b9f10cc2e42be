"""What pins and resident copies gain, with default settings."""

import statistics
import sys
from pathlib import Path
from typing import Any

from cases import Case
from tools import ms, print_table, run

STEADY_CALLS = 100
PINNED_CALLS = 40


def steady(seconds: list[float]) -> float:
    return statistics.median(seconds[-min(STEADY_CALLS, len(seconds) // 2) :])


class KeptBench:
    def __init__(self, build: Path) -> None:
        self.programs = build / "bench"
        self.library = build / "libblas.so"

    def loop(self, name: str, calls: int, preload: bool = True) -> Any:
        command = [sys.executable, Path(__file__).with_name("loops.py"), name, calls]
        return run(command, LD_PRELOAD=self.library if preload else "")[0]["seconds"]

    def report_resident(self) -> None:
        rows, ours = [], {}
        for label, name, plain_calls, calls in (
            ("a @ x, float32 10000x10000", "product", 200, 2000),
            ("a @ w, 20000x10000 by 60", "thin", 10, 200),
            ("dtrsv 10000", "triangular", 20, 400),
        ):
            plain = steady(self.loop(name, plain_calls, preload=False))
            seconds = ours[name] = self.loop(name, calls)
            times = [ms(plain), ms(steady(seconds)), f"{plain / steady(seconds):.1f}x"]
            rows.append([label, str(calls), *times, ms(sum(seconds))])
        print_table(["loop", "calls", "plain", "blasx", "gain", "all calls, blasx"], rows)
        seconds = ours["product"]
        moved = next(i for i, x in enumerate(seconds) if x < 2 * steady(seconds))
        spans = ", ".join(
            f"{statistics.median(seconds[i : i + 100]) * 1e3:.3f} from call {i}"
            for i in (500, moved, 1900)
        )
        print(f"a @ x, in ms, over 100 calls: {spans}.\n")

        rows = []
        for label, name, calls in (
            ("cg, 16000x16000, 300 iterations", "solver", 300),
            ("150 of a @ x, rewriting a each time", "rewritten", 150),
        ):
            plain, total = (sum(self.loop(name, calls, preload)) for preload in (False, True))
            rows.append([label, ms(plain), ms(total), f"{plain / total:.2f}x"])
        print_table(["whole loop, start-up included", "plain", "blasx", "gain"], rows)

    def report_pinned(self) -> None:
        """A large call comes first, so that CUDA has started."""
        cases = [Case.square("dgemm", n) for n in (1024, 2048, 4096)]
        command = [self.programs / "time_calls", Case.square("dgemm", 8192).argument(1)]
        command += [case.argument(PINNED_CALLS) for case in cases]
        staged, pinned = (
            [steady(x["seconds"]) for x in run(command, LD_PRELOAD=self.library, BLASX_PIN=pin)[1:]]
            for pin in ("off", "auto")
        )
        rows = [
            [case.label, ms(off), ms(auto), f"{off / auto:.2f}x"]
            for case, off, auto in zip(cases, staged, pinned, strict=True)
        ]
        print_table(["recurring buffers", "pin = off", "default", "gain"], rows)
