"""Running the benchmark's programs, and printing what they found."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

FAULTS = ("no_gpu", "no_memory", "gpu_failed", "gpu_stalled")


def run(command: list[Any], *, may_fail: bool = False, **variables: Any) -> list[Any]:
    """Runs with default settings but for `variables`, and returns the JSON lines printed."""
    unwanted = ("BLASX_", "NVBLAS_", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LD_PRELOAD")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)}
    environment.update({name: str(value) for name, value in variables.items()})
    # The programs' own OpenMP threads must not spin while a call is being timed.
    environment.update(XDG_CONFIG_HOME="/nonexistent", OMP_WAIT_POLICY="passive")
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"bench: {' '.join(words)} failed:\n{done.stderr}", file=sys.stderr)
        if not may_fail:
            sys.exit(1)
    else:
        sys.stderr.writelines(x for x in done.stderr.splitlines(True) if x.startswith("blasx: "))
    return [json.loads(x) for x in done.stdout.splitlines() if x[:1] + x[-1:] == "{}"]


def read_trace(trace: Path) -> Iterator[Any]:
    """After a fault the CPU takes over, and its times must not pass for the GPU's."""
    with trace.open() as lines:
        for record in map(json.loads, lines):
            if record["reason"] in FAULTS:
                sys.exit(f"bench: a call could not use the GPU: {record}")
            yield record


def warm(seconds: list[float]) -> float:
    return statistics.median(seconds[1:] or seconds)


def later(seconds: list[float]) -> float:
    """Once whatever recurs has been kept."""
    return statistics.median(seconds[len(seconds) * 2 // 3 :])


def ms(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def error_of(predicted: float, measured: float) -> str:
    return f"{predicted / measured - 1:+.0%}"


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print(flush=True)
