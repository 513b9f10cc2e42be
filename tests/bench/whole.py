"""Whole unmodified programs, start-up included, with default settings."""

import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

from tools import print_table, run

PROGRAMS = ["pca", "logistic_regression", "kernel_ridge", "eigsh", "eigh", "expm", "torch_model"]
PROGRAMS += ["mpi_subspace_iteration"]
RANKS = 4


class WholeBench:
    def __init__(self, build: Path, scratch: Path, scale: float) -> None:
        self.library, self.scratch, self.scale = build / "libblas.so", scratch, scale

    def timed(self, name: str, **variables: Any) -> tuple[float, float]:
        command = [sys.executable, Path(__file__).with_name("programs.py"), name, self.scale]
        if name.startswith("mpi"):
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            command = [*launcher, "-np", RANKS, *command]
            variables["OPENBLAS_NUM_THREADS"] = max(len(os.sched_getaffinity(0)) // RANKS, 1)
        started = time.perf_counter()
        digest = run(command, **variables)[0]["digest"]
        return time.perf_counter() - started, digest

    def row(self, name: str, nvblas: dict[str, Any]) -> list[str]:
        trace = self.scratch / f"{name}.0"
        plain, expected = self.timed(name)
        ours, digest = self.timed(
            name, LD_PRELOAD=self.library, BLASX_TRACE=trace.with_suffix(".%r")
        )
        if not math.isclose(digest, expected, rel_tol=1e-3):
            sys.exit(f"bench: {name} gave {digest}, not {expected}")
        records = [json.loads(line) for line in trace.read_text().splitlines()]
        start_up = sum(record.get("start_up_seconds", 0) for record in records)
        on_cpu = sum(record["seconds"] for record in records if record["route"] == "cpu")
        on_gpu = sum(record["seconds"] for record in records if record["route"] != "cpu")
        # It has only the plain Fortran names, which pip's NumPy and SciPy do not call.
        peer = f"{self.timed(name, **nvblas)[0]:.1f}" if nvblas and name == "torch_model" else "-"
        parts = (start_up, on_gpu - start_up, on_cpu, ours - on_gpu - on_cpu)
        return [
            name,
            f"{plain:.1f}",
            peer,
            f"{ours:.1f}",
            f"{plain / ours:.1f}x",
            *(f"{part:.1f}" for part in parts),
        ]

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
        print_table(header, (self.row(name, nvblas) for name in names))
