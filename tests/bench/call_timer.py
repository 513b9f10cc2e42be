"""Times a call inside a benchmarked program, and prints the result as a line of JSON."""

import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

# This is so slow on the CPU that blasx waits for CUDA, instead of starting it in the background.
STARTING_SVD_ORDER = 4000
# OpenBLAS's threads spin for a while after a call, which would slow the first timed calls.
SETTLING_SECONDS = 0.5

Step = Callable[[], Any]
Digest = Callable[[Any], float]


def magnitude(values: Any) -> float:
    """This depends on neither the order nor the signs of the values."""
    return float(np.abs(values).sum())


def start_cuda(scale: float) -> None:
    n = int(STARTING_SVD_ORDER * scale)
    np.linalg.svd(np.random.default_rng(0).random((n, n)))
    time.sleep(SETTLING_SECONDS)


def report(label: str, step: Step, digest: Digest, calls: int, min_seconds: float = 0) -> None:
    """The time is the median of the later half of the calls.

    The digest is the mean over the first `calls` calls, since they may take different routes.
    """
    times: list[float] = []
    digests, total = [], 0.0
    while len(times) < calls or total < min_seconds:
        started = time.perf_counter()
        result = step()
        times.append(time.perf_counter() - started)
        total += times[-1]
        if len(times) <= calls:
            digests.append(digest(result))
        del result
    seconds, mean = statistics.median(times[len(times) // 2 :]), statistics.fmean(digests)
    print(json.dumps({"label": label, "seconds": seconds, "digest": mean, "times": times[:calls]}))
