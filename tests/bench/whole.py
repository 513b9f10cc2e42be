"""Whole unmodified programs, start-up included, with default settings."""

import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools import note_failure, noting_failure, print_table, read_trace, run

PROGRAMS = ["pca", "logistic_regression", "kernel_ridge", "eigsh", "eigh", "expm", "torch_model"]
PROGRAMS += ["mpi_subspace_iteration"]
RANKS = 4
# A tiny run comes first, so that no timed run has to read its libraries from disk.
WARM_UP_SCALE = 0.02
TOLERANCE = 1e-7
# A gradient descent that has not converged magnifies rounding, as does a ReLU near zero.
LOOSE_TOLERANCES = {"logistic_regression": 1e-3, "torch_model": 2e-2}
PRINT_BLAS_INFO = """import json, numpy, threadpoolctl
print(json.dumps(threadpoolctl.threadpool_info()[0]))"""

Digests = list[list[float]]


def difference(digests: Digests, expected: Digests) -> float:
    pairs = zip(digests, expected, strict=True)
    return sum(math.dist(found, right) / math.hypot(*right) for found, right in pairs)


def agree(name: str, digests: Digests, expected: Digests) -> bool:
    return difference(digests, expected) <= LOOSE_TOLERANCES.get(name, TOLERANCE)


class WholeBench:
    def __init__(self, build: Path, scratch: Path, scale: float) -> None:
        self.library, self.scratch, self.scale = build / "libblas.so", scratch, scale

    def timed(self, name: str, scale: float = 0, **variables: Any) -> tuple[float, Digests]:
        script = Path(__file__).with_name("programs.py")
        command = [sys.executable, script, name, scale or self.scale]
        if name.startswith("mpi"):
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            command = [*launcher, "-np", RANKS, *command]
            variables["OPENBLAS_NUM_THREADS"] = max(len(os.sched_getaffinity(0)) // RANKS, 1)
        started = time.perf_counter()
        digests = run(command, **variables)[0]["digests"]
        return time.perf_counter() - started, digests

    def rows(self, name: str, nvblas: dict[str, Any]) -> Iterator[list[str]]:
        self.timed(name, WARM_UP_SCALE, LD_PRELOAD=self.library, BLASX_MODE="gpu")
        plain = self.timed(name)
        # NVBLAS has only the plain Fortran names, which pip's NumPy and SciPy do not call.
        peer = "-"
        if nvblas and name == "torch_model":
            self.timed(name, WARM_UP_SCALE, **nvblas)
            seconds, digests = self.timed(name, **nvblas)
            peer = f"{seconds:.1f}" if agree(name, digests, plain[1]) else "wrong"
        yield [name, f"{plain[0]:.1f}", peer, *self.cells(name, *plain)]
        if name == "torch_model":
            cells = self.cells(name, *plain, BLASX_MIN_SIZE=1024)
            yield ["the same, min_size = 1024", f"{plain[0]:.1f}", peer, *cells]

    def all_rows(self, names: list[str], nvblas: dict[str, Any]) -> Iterator[list[str]]:
        for name in names:
            with noting_failure(name):
                yield from self.rows(name, nvblas)

    def cells(self, name: str, plain: float, expected: Digests, **settings: Any) -> list[str]:
        traces = Path(tempfile.mkdtemp(dir=self.scratch))
        ours, digests = self.timed(
            name, LD_PRELOAD=self.library, BLASX_TRACE=traces / "%r", **settings
        )
        if not agree(name, digests, expected):
            note_failure(f"{name} gave a wrong result")
        # Every rank's trace is read for faults, though only the first is shown.
        records = {trace.name: list(read_trace(trace)) for trace in traces.iterdir()}["0"]
        start_up = sum(record.get("start_up_seconds", 0) for record in records)
        on_cpu = sum(record["seconds"] for record in records if record["route"] == "cpu")
        on_gpu = sum(record["seconds"] for record in records if record["route"] != "cpu")
        parts = (start_up, on_gpu - start_up, on_cpu, ours - on_gpu - on_cpu)
        times = [f"{ours:.1f}", f"{plain / ours:.2f}x", *(f"{part:.1f}" for part in parts)]
        return [*times, f"{difference(digests, expected):.0e}"]

    def report(self, names: list[str], nvblas: dict[str, Any]) -> None:
        (blas,) = run([sys.executable, "-c", PRINT_BLAS_INFO])
        print(f"NumPy's BLAS has {blas['num_threads']} threads of {blas.get('architecture')}.\n")
        header = [
            "program, seconds",
            "plain",
            "NVBLAS",
            "blasx",
            "gain",
            "start-up",
            "GPU calls",
            "CPU calls",
            "the rest",
            "differs by",
        ]
        print_table(header, self.all_rows(names, nvblas))
