"""Whole unmodified programs, start-up included, with default settings."""

import json
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools import print_table, run

PROGRAMS = ["pca", "logistic_regression", "kernel_ridge", "eigsh", "eigh", "expm", "torch_model"]
PROGRAMS += ["mpi_subspace_iteration"]
RANKS = 4
WARM_UP_SCALE = 0.02  # so that no timed run reads the packages from disk


def agree(digest: float, expected: float) -> bool:
    return math.isclose(digest, expected, rel_tol=1e-3)


class WholeBench:
    def __init__(self, build: Path, scratch: Path, scale: float) -> None:
        self.library, self.scratch, self.scale = build / "libblas.so", scratch, scale

    def timed(self, name: str, scale: float = 0, **variables: Any) -> tuple[float, float]:
        script = Path(__file__).with_name("programs.py")
        command = [sys.executable, script, name, scale or self.scale]
        if name.startswith("mpi"):
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            command = [*launcher, "-np", RANKS, *command]
            variables["OPENBLAS_NUM_THREADS"] = max(len(os.sched_getaffinity(0)) // RANKS, 1)
        started = time.perf_counter()
        digest = run(command, **variables)[0]["digest"]
        return time.perf_counter() - started, digest

    def rows(self, name: str, nvblas: dict[str, Any]) -> Iterator[list[str]]:
        self.timed(name, WARM_UP_SCALE)
        plain = self.timed(name)
        # It has only the plain Fortran names, which pip's NumPy and SciPy do not call.
        peer = "-"
        if nvblas and name == "torch_model":
            seconds, digest = self.timed(name, **nvblas)
            peer = f"{seconds:.1f}" if agree(digest, plain[1]) else "wrong"
        yield [name, f"{plain[0]:.1f}", peer, *self.cells(name, *plain)]
        if name == "torch_model":
            cells = self.cells(name, *plain, BLASX_MIN_SIZE=1024)
            yield ["the same, min_size = 1024", f"{plain[0]:.1f}", peer, *cells]

    def cells(self, name: str, plain: float, expected: float, **settings: Any) -> list[str]:
        trace = self.scratch / f"{name}.0"
        trace.unlink(missing_ok=True)
        ours, digest = self.timed(
            name, LD_PRELOAD=self.library, BLASX_TRACE=trace.with_suffix(".%r"), **settings
        )
        if not agree(digest, expected):
            sys.exit(f"bench: {name} gave {digest}, not {expected}")
        records = [json.loads(line) for line in trace.read_text().splitlines()]
        start_up = sum(record.get("start_up_seconds", 0) for record in records)
        on_cpu = sum(record["seconds"] for record in records if record["route"] == "cpu")
        on_gpu = sum(record["seconds"] for record in records if record["route"] != "cpu")
        parts = (start_up, on_gpu - start_up, on_cpu, ours - on_gpu - on_cpu)
        return [f"{ours:.1f}", f"{plain / ours:.2f}x", *(f"{part:.1f}" for part in parts)]

    def report(self, names: list[str], nvblas: dict[str, Any]) -> None:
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
        ]
        print_table(header, (row for name in names for row in self.rows(name, nvblas)))
