"""Single level-3 calls, against peers and against ceilings measured in the same run."""

import itertools
from pathlib import Path
from typing import Any

import peers
from baseline import Figures
from cases import DEVICE_GROUP_CASE, Case
from tools import BenchError, check_route, error_of, ms, print_table, run, run_traced, steady, warm

MIB = 1 << 20
STARTS_CUDA = Case.square("dgemm", 8192)
MAX_NEW_BUFFER_SIZE = 8192


def floors(case: Case, resident: float, ceilings: Any) -> tuple[float, float]:
    """Returns the least time for any implementation, and for one that stages its copies."""
    up, down = case.link_bytes()
    link = (
        min(up, down) / ceilings["both"] + abs(up - down) / ceilings["up" if up > down else "down"]
    )
    floor = max(link, resident)
    return floor, max(floor, (up + down) / ceilings["host"])


def calls_for_steady_state(case: Case) -> int:
    """With this many calls, buffers that are worth pinning are pinned before the last third."""
    return 45 if case.size <= 2048 else 12 if case.size <= 8192 else 9


def with_tile(peer: tuple[float, int] | None) -> str:
    return f"{ms(peer[0])} ({peer[1]})" if peer else "-"


def share(floor: float, seconds: float | None) -> str:
    return f"{floor / seconds:.0%}" if seconds else "-"


class CallBench:
    def __init__(self, build: Path, library: Path, scratch: Path) -> None:
        self.build, self.library, self.scratch = build, library, scratch
        self.programs = build / "bench"

    def floors_of(self, cases: list[Case]) -> dict[Case, tuple[float, float]]:
        (ceilings,) = run([self.programs / "ceilings", *(case.argument(1) for case in cases)])
        rates = ", ".join(f"{k} {ceilings[k] / 1e9:.1f}" for k in ("up", "down", "both", "host"))
        print(f"Ceilings in GB/s: {rates}.\n", flush=True)
        pairs = zip(cases, ceilings["resident"], strict=True)
        return {case: floors(case, resident, ceilings) for case, resident in pairs}

    def staged(self, case: Case, calls: int) -> Any:
        """Each case gets its own process, so that its first call includes the whole start-up."""
        (result,), records = run_traced(
            [self.programs / "time_calls", case.argument(calls)],
            LD_PRELOAD=self.library,
            BLASX_MODE="gpu",
            BLASX_PIN="off",
            BLASX_DEVICE_MEMORY=case.device_memory,
        )
        if [record["route"] for record in records] != ["gpu"] * calls:
            raise BenchError(f"not every call ran on the GPU: {records}")
        predicted = warm([record["predicted_seconds"] for record in records])
        return result | {"error": error_of(predicted, warm(result["seconds"]))}

    def by_default(self, calls: dict[Case, int], *options: str) -> dict[Case, float]:
        arguments = [case.argument(count) for case, count in calls.items()]
        command = [self.programs / "time_calls", STARTS_CUDA.argument(1), *options, *arguments]
        results, records = run_traced(command, LD_PRELOAD=self.library)
        remaining = iter(records[1:])
        for case, count in calls.items():
            check_route(" ".join([case.label, *options]), list(itertools.islice(remaining, count)))
        return {case: steady(x["seconds"]) for case, x in zip(calls, results[1:], strict=True)}

    def time_squares(self, cases: list[Case]) -> tuple[dict[Case, float], dict[Case, float]]:
        """Returns the times on buffers that recur, and on new ones."""
        recurring = self.by_default({case: calls_for_steady_state(case) for case in cases})
        calls = {c: 21 if c.size <= 2048 else 7 for c in cases if c.size <= MAX_NEW_BUFFER_SIZE}
        return recurring, self.by_default(calls, "--new")

    def measure_squares(self, cases: list[Case]) -> Figures:
        return {
            f"{case.label}, {buffers}": seconds * 1e3
            for buffers, times in zip(("recurring", "new"), self.time_squares(cases), strict=True)
            for case, seconds in times.items()
        }

    def report_squares(self, cases: list[Case], with_peers: bool) -> None:
        floors = self.floors_of(cases)
        recurring, new = self.time_squares(cases)
        nvblas = peers.nvblas(self.build, self.scratch, cases) if with_peers else {}
        xt = peers.pinned_xt(self.build, cases) if with_peers else {}
        cpu = peers.openblas(self.build, cases) if with_peers else {}
        header = ["call", "OpenBLAS", "NVBLAS (tile)", "cuBLASXt (tile)", "blasx, new"]
        header += ["blasx, recurring", "floor", "vs NVBLAS", "of floor", "new, of staged floor"]
        print_table(
            header,
            (
                [
                    case.label,
                    ms(cpu.get(case)),
                    with_tile(nvblas.get(case)),
                    with_tile(xt.get(case)),
                    ms(new.get(case)),
                    ms(seconds),
                    ms(floors[case][0]),
                    f"{nvblas[case][0] / seconds:.1f}x" if case in nvblas else "-",
                    share(floors[case][0], seconds),
                    share(floors[case][1], new.get(case)),
                ]
                for case, seconds in recurring.items()
            ),
        )

    def report_staged(self, cases: list[Case]) -> None:
        floors = self.floors_of(cases)
        ours = {
            c: self.staged(c, 6 if c.size < 16384 else 4 if c.size == 16384 else 2) for c in cases
        }
        header = ["call", "first call", "warm", "predicted", "floor", "staged floor"]
        print_table(
            [*header, "of floor", "of staged"],
            (
                [
                    case.label,
                    ms(result["seconds"][0]),
                    ms(warm(result["seconds"])),
                    result["error"],
                    *map(ms, floors[case]),
                    *(share(floor, warm(result["seconds"])) for floor in floors[case]),
                ]
                for case, result in ours.items()
            ),
        )
        self.report_memory(ours)

    def report_memory(self, ours: dict[Case, Any]) -> None:
        added = {case: x["peak_bytes"] - x["operand_bytes"] for case, x in ours.items()}
        worst = max(added, key=lambda case: added[case])
        (alone,) = run([self.programs / "ceilings", Case.square(worst.routine, 2048).argument(1)])
        print(
            f"Most host memory beyond the operands: {added[worst] / MIB:.0f} MiB, for "
            f"{worst.label}. cuBLAS alone takes {alone['cuda_bytes'] / MIB:.0f} for it. "
            f"OpenBLAS's kernel is {ours[worst]['cpu_kernel']}.\n",
            flush=True,
        )

    def report_device_groups(self) -> None:
        """No second GPU is needed: these are the planner's predictions from this one's rates."""
        case, sample = DEVICE_GROUP_CASE, Case.square(DEVICE_GROUP_CASE.routine, 16384)
        (ceilings,) = run([self.programs / "ceilings", sample.argument(1)])
        flops = sample.flops / ceilings["resident"][0]
        print(
            f"PREDICTED for {case.label}, in ms. Each GPU has {flops / 1e12:.1f} TFLOP/s and "
            f"{ceilings['both'] / 1e9:.1f} GB/s; staging has {ceilings['host'] / 1e9:.1f} GB/s.\n"
        )
        # Staging reads and writes each byte. Pinned memory is only read or only written, so it is
        # taken to be twice as fast.
        machines = [
            ("staged, NVLink", ceilings["host"], "nvlink"),
            ("staged, PCIe only", ceilings["host"], "pcie"),
            ("pinned, NVLink", 2 * ceilings["host"], "nvlink"),
            ("pinned, PCIe only", 2 * ceilings["host"], "pcie"),
        ]
        rows = []
        for (name, host, wiring), gpus in itertools.product(machines, (2, 4, 8)):
            rates = (flops, ceilings["both"], host)
            (plan,) = run([self.programs / "predict", case.argument(1), gpus, *rates, wiring])
            bound = max(case.flops / flops / gpus, sum(case.link_bytes()) / host)
            times = [ms(plan["seconds"]), ms(bound), error_of(plan["seconds"], bound)]
            rows.append([name, str(gpus), str(plan["gpus"]), *times])
        print_table(["machine", "GPUs", "used", "predicted", "bound", "over it"], rows)

    def time_overhead(self) -> dict[str, tuple[float, float]]:
        """Returns each figure without and with the preload."""
        call, copy = run([self.programs / "overhead"], LD_PRELOAD=self.library)
        (true,) = run([self.programs / "overhead", f"LD_PRELOAD={self.library}"])
        return {
            "4x4 dgemm, ns": (call["plain_ns"], call["preloaded_ns"]),
            "dcopy of 4, ns": (copy["plain_ns"], copy["preloaded_ns"]),
            "/bin/true, ms": (true["plain_ns"] / 1e6, true["preloaded_ns"] / 1e6),
            "/bin/true, MB": (true["plain_bytes"] / 1e6, true["preloaded_bytes"] / 1e6),
        }

    def measure_overhead(self) -> Figures:
        return {name: ours for name, (_, ours) in self.time_overhead().items()}

    def report_overhead(self) -> None:
        rows = [
            [name, *(f"{x:.{1 if plain >= 10 else 2}f}" for x in (plain, ours, ours - plain))]
            for name, (plain, ours) in self.time_overhead().items()
        ]
        print_table(["", "plain", "preloaded", "added"], rows)
