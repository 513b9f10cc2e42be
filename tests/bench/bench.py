"""Prints the benchmark's tables. Times are in ms, unless a table says otherwise."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from caches import CacheBench
from calls import CallBench
from cases import LARGE, SHAPES, SQUARES, Case
from peers import nvblas_variables
from soak import report_soak
from solvers import SolverBench
from tools import failures, noting_failure
from whole import PROGRAMS, WholeBench

from policy import PolicyBench

ROOT = Path(__file__).resolve().parents[2]


def reports_of(options: argparse.Namespace, scratch: Path) -> dict[str, Callable[[], None]]:
    """The parts run in this order by default."""
    build, with_peers = options.build.resolve(), not options.no_peers
    calls, policy = CallBench(build, scratch), PolicyBench(build)
    caches, solvers = CacheBench(build), SolverBench(build, scratch)
    squares = [Case.square(r, n) for r in options.routines for n in options.sizes or SQUARES[r]]
    return {
        "overhead": calls.report_overhead,
        "squares": lambda: calls.report_squares(squares, with_peers),
        "numpy": caches.report_numpy,
        "shapes": lambda: calls.report_staged(SHAPES),
        "large": lambda: calls.report_staged(LARGE),
        "teams": calls.report_device_groups,
        "routes": policy.report_routes,
        "processes": policy.report_processes,
        "density": policy.report_density,
        "resident": caches.report_resident,
        "pinned": caches.report_pinned,
        "solvers": solvers.report_large,
        "linalg": solvers.report_whole_calls,
        "solver-sizes": solvers.report_sizes,
        "solver-processes": solvers.report_processes,
        "programs": lambda: WholeBench(build, scratch, options.scale).report(
            options.programs, nvblas_variables(scratch, 4096) if with_peers else {}
        ),
        "soak": lambda: report_soak(build, scratch, options.minutes, options.scale),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--routines", nargs="+", choices=SQUARES, default=list(SQUARES))
    parser.add_argument("--sizes", nargs="+", type=int, help="replaces each routine's own sizes")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other libraries")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies the sizes in the programs and the soak"
    )
    parser.add_argument("--minutes", type=float, default=5, help="how long the soak runs")
    parts = list(reports_of(parser.parse_args([]), ROOT))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        reports = reports_of(options, Path(scratch))
        for part in options.parts:
            with noting_failure(part):
                reports[part]()
    if failures:
        sys.exit(f"bench: failures above: {len(failures)}")


if __name__ == "__main__":
    main()
