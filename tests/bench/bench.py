"""Times OpenBLAS, tuned NVBLAS and blasx against ceilings measured in the same run."""

import argparse
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cases import LARGE, SHAPES, SQUARES, TEAM_CASE, Case
from kept import KeptBench
from solvers import SolverBench
from tools import error_of, ms, print_table, run, warm
from whole import PROGRAMS, WholeBench

from policy import PolicyBench

ROOT = Path(__file__).resolve().parents[2]
NVBLAS_TILES = (512, 1024, 2048, 4096, 8192, 16384)
NUMPY_SIZE = 8192
MIB = 1 << 20


class Bench:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.programs = build / "bench"
        self.library = build / "libblas.so"
        self.scratch = scratch

    def time_calls(self, calls: dict[Case, int], **variables: Any) -> dict[Case, Any]:
        arguments = [case.argument(count) for case, count in calls.items()]
        results = run([self.programs / "time_calls", *arguments], **variables)
        return dict(zip(calls, results, strict=True))

    def on_gpu(self, command: list[Any], calls: int, **variables: Any) -> Any:
        """Runs under blasx, and insists that the GPU did every call."""
        trace = self.scratch / "trace"
        trace.write_text("")
        (result,) = run(command, LD_PRELOAD=self.library, BLASX_TRACE=trace, **variables)
        records = [json.loads(line) for line in trace.read_text().splitlines()]
        if [record["route"] for record in records] != ["gpu"] * calls:
            sys.exit(f"bench: not every call ran on the GPU: {records}")
        return result | {"predicted": [record.get("predicted_seconds") for record in records]}

    def blasx(self, case: Case) -> Any:
        """A process of its own, so that the first call pays the whole start-up."""
        calls = 12 if case.size <= 4096 else 6 if case.size <= 16384 else 3
        variables = {"BLASX_MODE": "gpu", "BLASX_PIN": "off"}
        if case.device_memory:
            variables["BLASX_DEVICE_MEMORY"] = case.device_memory
        return self.on_gpu([self.programs / "time_calls", case.argument(calls)], calls, **variables)

    def openblas(self, cases: list[Case]) -> dict[Case, Any]:
        return self.time_calls({case: 6 if case.size <= 4096 else 1 for case in cases})

    def nvblas_variables(self, tile: int) -> dict[str, Any]:
        """Empty if it is not installed."""
        cuda_lib = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
        library = min(cuda_lib.glob("libnvblas.so*"), default=None)
        if library is None:
            print(f"No NVBLAS in {cuda_lib}; set CUDA_HOME to compare with it.\n")
            return {}
        config = self.scratch / "nvblas.conf"
        config.write_text(
            f"NVBLAS_LOGFILE {self.scratch}/nvblas.log\nNVBLAS_CPU_BLAS_LIB libopenblas.so.0\n"
            f"NVBLAS_GPU_LIST ALL\nNVBLAS_TILE_DIM {tile}\nNVBLAS_AUTOPIN_MEM_ENABLED\n"
        )
        return {"LD_PRELOAD": library, "NVBLAS_CONFIG_FILE": config}

    def nvblas(self, cases: list[Case]) -> dict[Case, tuple[float, int]]:
        """The best warm time, and the tile that gave it."""
        best: dict[Case, tuple[float, int]] = {}
        for tile in NVBLAS_TILES:
            if not (variables := self.nvblas_variables(tile)):
                break
            calls = {c: 6 if c.n <= 4096 else 4 for c in cases if c.n / 8 < tile < c.n * 2}
            if not calls:
                continue
            results = self.time_calls(calls, **variables)
            for case, result in results.items():
                candidate = (warm(result["seconds"]), tile)
                best[case] = min(best.get(case, candidate), candidate)
        return best

    def report_calls(self, cases: list[Case], with_peers: bool) -> None:
        (ceilings,) = run([self.programs / "ceilings", *(case.argument(1) for case in cases)])
        rates = ", ".join(f"{k} {ceilings[k] / 1e9:.1f}" for k in ("up", "down", "both", "host"))
        print(f"Ceilings in GB/s: {rates}.", flush=True)
        cpu = self.openblas(cases) if with_peers else {}
        nvblas = self.nvblas(cases) if with_peers else {}
        ours = {case: self.blasx(case) for case in cases}
        print(f"OpenBLAS kernel: {ours[cases[0]]['cpu_kernel']}. Times in ms.\n")

        rows = []
        for case, resident in zip(cases, ceilings["resident"], strict=True):
            seconds = warm(ours[case]["seconds"])
            floor, staged_floor = floors(case, resident, ceilings)
            peer = nvblas.get(case)
            rows.append(
                [
                    case.label,
                    ms(warm(cpu[case]["seconds"]) if cpu else None),
                    f"{ms(peer[0])} ({peer[1]})" if peer else "-",
                    ms(ours[case]["seconds"][0]),
                    ms(seconds),
                    error_of(ours[case]["predicted"][0], seconds),
                    error_of(warm(ours[case]["predicted"]), seconds),
                    ms(floor),
                    ms(staged_floor),
                    f"{peer[0] / seconds:.1f}x" if peer else "-",
                    f"{floor / seconds:.0%}",
                    f"{staged_floor / seconds:.0%}",
                ]
            )
        header = ["call", "OpenBLAS", "NVBLAS (tile)", "first call", "blasx"]
        header += [
            "predicted cold",
            "predicted warm",
            "floor",
            "staged floor",
            "vs NVBLAS",
            "of floor",
            "of staged",
        ]
        used = [i for i in range(len(header)) if any(row[i] != "-" for row in rows)]
        print_table([header[i] for i in used], [[row[i] for i in used] for row in rows])
        self.report_memory(ours)

    def report_memory(self, ours: dict[Case, Any]) -> None:
        added = {case: x["peak_bytes"] - x["operand_bytes"] for case, x in ours.items()}
        worst = max(added, key=lambda case: added[case])
        (alone,) = run([self.programs / "ceilings", Case.square(worst.routine, 2048).argument(1)])
        print(
            f"Most host memory beyond the operands: {added[worst] / MIB:.0f} MiB, for "
            f"{worst.label}. cuBLAS alone takes {alone['cuda_bytes'] / MIB:.0f} for it.\n",
            flush=True,
        )

    def report_teams(self) -> None:
        """No second GPU is needed: these are the planner's predictions from this one's rates."""
        case, sample = TEAM_CASE, Case.square(TEAM_CASE.routine, 16384)
        (ceilings,) = run([self.programs / "ceilings", sample.argument(1)])
        flops = sample.flops / ceilings["resident"][0]
        print(
            f"PREDICTED for {case.label}, in ms. Each GPU has {flops / 1e12:.1f} TFLOP/s and "
            f"{ceilings['both'] / 1e9:.1f} GB/s; staging has {ceilings['host'] / 1e9:.1f} GB/s.\n"
        )
        # Staging reads and writes each byte, where a transfer from pinned memory does just one.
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

    def report_numpy(self) -> None:
        command = [sys.executable, ROOT / "scripts/matmul.py", NUMPY_SIZE]
        plain = run([*command, 3])[0]["seconds"]
        ours = self.on_gpu([*command, 8], 8)["seconds"]
        print(
            f"NumPy a @ b at n={NUMPY_SIZE}: {ms(warm(plain))} ms plain, {ms(warm(ours))} ms with "
            f"blasx ({warm(plain) / warm(ours):.1f}x); first call {ms(ours[0])} ms.\n",
            flush=True,
        )

    def report_overhead(self) -> None:
        (call,) = run([self.programs / "overhead"], LD_PRELOAD=self.library)
        (true,) = run([self.programs / "overhead", f"LD_PRELOAD={self.library}"])
        rows = [
            [name, *(f"{value / unit:.{digits}f}" for value in (plain, ours, ours - plain))]
            for name, plain, ours, unit, digits in (
                ("4x4 dgemm, ns", call["plain_ns"], call["preloaded_ns"], 1, 1),
                ("/bin/true, ms", true["plain_ns"], true["preloaded_ns"], 1e6, 2),
                ("/bin/true, MB", true["plain_bytes"], true["preloaded_bytes"], 1e6, 2),
            )
        ]
        print_table(["", "plain", "preloaded", "added"], rows)


def floors(case: Case, resident: float, ceilings: Any) -> tuple[float, float]:
    """The least time for any implementation, and for one that copies through staging."""
    up, down = case.link_bytes()
    link = (
        min(up, down) / ceilings["both"] + abs(up - down) / ceilings["up" if up > down else "down"]
    )
    floor = max(link, resident)
    return floor, max(floor, (up + down) / ceilings["host"])


def reports_of(options: argparse.Namespace, scratch: Path) -> dict[str, Callable[[], None]]:
    """Each part, in the order in which they run."""
    build, with_peers = options.build.resolve(), not options.no_peers
    bench, policy = Bench(build, scratch), PolicyBench(build, scratch)
    kept, solvers = KeptBench(build), SolverBench(build, scratch)
    squares = [Case.square(r, n) for r in options.routines for n in options.sizes or SQUARES[r]]
    return {
        "overhead": bench.report_overhead,
        "squares": lambda: bench.report_calls(squares, with_peers=with_peers),
        "numpy": bench.report_numpy,
        "shapes": lambda: bench.report_calls(SHAPES, with_peers=False),
        "large": lambda: bench.report_calls(LARGE, with_peers=False),
        "teams": bench.report_teams,
        "routes": policy.report_routes,
        "processes": policy.report_processes,
        "density": policy.report_density,
        "resident": kept.report_resident,
        "pinned": kept.report_pinned,
        "solvers": solvers.report_large,
        "linalg": solvers.report_whole_calls,
        "solver-sizes": solvers.report_sizes,
        "solver-processes": solvers.report_processes,
        "programs": lambda: WholeBench(build, scratch, options.scale).report(
            options.programs, bench.nvblas_variables(4096) if with_peers else {}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--routines", nargs="+", choices=SQUARES, default=list(SQUARES))
    parser.add_argument("--sizes", nargs="+", type=int, help="instead of each routine's own")
    parser.add_argument("--no-peers", action="store_true", help="leave out OpenBLAS and NVBLAS")
    parts = ["overhead", "squares", "numpy", "shapes", "large", "teams"]
    parts += ["routes", "processes", "density", "resident", "pinned"]
    parts += ["solvers", "linalg", "solver-sizes", "solver-processes", "programs"]
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--scale", type=float, default=1, help="of the programs' dimensions")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        for part, report in reports_of(options, Path(scratch)).items():
            if part in options.parts:
                report()


if __name__ == "__main__":
    main()
