"""Running the benchmark's programs, and printing what they found."""

import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

FAULTS = ("no_gpu", "no_memory", "gpu_failed", "gpu_stalled")
MAX_STEADY_CALLS = 100

T = TypeVar("T")

failures: list[str] = []


class BenchError(Exception):
    """A measurement cannot be finished."""


def note_failure(message: str) -> None:
    """The benchmark goes on, since its other figures are still good, but it will exit with 1."""
    print(f"bench: {message}", file=sys.stderr, flush=True)
    failures.append(message)


@contextlib.contextmanager
def noting_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (BenchError, OSError) as error:
        note_failure(f"{name}: {error}")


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
        message = f"{' '.join(words)} failed with status {done.returncode}:\n{done.stderr}"
        if not may_fail:
            raise BenchError(message)
        print(f"bench: {message}", file=sys.stderr)
    else:
        sys.stderr.writelines(x for x in done.stderr.splitlines(True) if x.startswith("blasx: "))
    return [json.loads(x) for x in done.stdout.splitlines() if x[:1] + x[-1:] == "{}"]


def run_traced(command: list[Any], **variables: Any) -> tuple[list[Any], list[Any]]:
    """Returns the JSON lines that the program printed, and those of its trace."""
    with tempfile.NamedTemporaryFile() as trace:
        return run(command, BLASX_TRACE=trace.name, **variables), list(read_trace(Path(trace.name)))


def read_trace(trace: Path) -> Iterator[Any]:
    """After a fault the CPU takes over, and its times must not pass for the GPU's."""
    with trace.open() as lines:
        for record in map(json.loads, lines):
            if record["reason"] in FAULTS:
                raise BenchError(f"a call could not use the GPU: {record}")
            yield record


def warm(seconds: list[float]) -> float:
    return statistics.median(seconds[1:] or seconds)


def steady_calls(calls: list[T]) -> list[T]:
    """By the last third of the calls, operands that recur have been pinned or made resident."""
    return calls[-min(math.ceil(len(calls) / 3), MAX_STEADY_CALLS) :]


def steady(seconds: list[float]) -> float:
    return statistics.median(steady_calls(seconds))


def check_route(label: str, records: list[Any]) -> None:
    """Most of the steady calls must use the GPU. Not all do, since blasx retries the CPU."""
    timed = steady_calls(records)
    others = [record["reason"] for record in timed if record["route"] != "gpu"]
    if 2 * len(others) >= len(timed):
        note_failure(
            f"{label} is not the GPU's time: {len(others)} of {len(timed)} timed calls took "
            f"another route ({', '.join(sorted(set(others)))})"
        )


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
