"""Compares the library with another build of it, in runs that alternate between the two."""

import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tools import print_table

# This is the first ABBA, which always runs.
MIN_PAIRS = 2
MAX_PAIRS = 20

# A figure for each label. Lower is better.
Figures = dict[str, float]


def alternate(
    measure: Callable[[Path], Figures], libraries: tuple[Path, Path], seconds: float
) -> tuple[list[Figures], list[Figures]]:
    """Runs AB, BA, AB and so on, so that a drift in the machine's speed falls on both alike."""
    runs: tuple[list[Figures], list[Figures]] = ([], [])
    started = time.monotonic()
    for pair in range(MAX_PAIRS):
        if pair >= MIN_PAIRS and (time.monotonic() - started) * (pair + 1) / pair > seconds:
            break
        for side in (1, 0) if pair % 2 else (0, 1):
            runs[side].append(measure(libraries[side]))
            elapsed = time.monotonic() - started
            print(f"bench: ran {libraries[side]}, {elapsed:.0f} s in", file=sys.stderr, flush=True)
    return runs


def median_and_spread(samples: list[float]) -> list[str]:
    median = statistics.median(samples)
    decimals = max(3 - math.floor(math.log10(median)), 0)
    return [f"{median:.{decimals}f}", f"{(max(samples) - min(samples)) / median:.1%}"]


def print_comparison(title: str, baseline: list[Figures], ours: list[Figures]) -> None:
    rows, ratios, slower, faster = [], [], 0, 0
    for label in baseline[0]:
        old, new = ([figures[label] for figures in runs] for runs in (baseline, ours))
        ratios.append(statistics.median(new) / statistics.median(old))
        slower += min(new) > max(old)
        faster += max(new) < min(old)
        rows.append([label, *median_and_spread(old), *median_and_spread(new), f"{ratios[-1]:.3f}"])
    print_table([title, "baseline", "spread", "this build", "spread", "ratio"], rows)
    by_chance = len(rows) / math.comb(2 * len(ours), len(ours))
    print(
        f"The geometric mean of the ratios is {statistics.geometric_mean(ratios):.3f}. A figure is "
        f"the median of {len(ours)} runs, and its spread is their range over that median. Every "
        f"run of this build was worse than every run of the baseline in {slower} of {len(rows)} "
        f"rows, and better in {faster}. Independent noise would give {by_chance:.1f} of each.\n",
        flush=True,
    )
