"""Shows whether times or resource use drift in a long run of mixed calls."""

import shutil
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from tools import ms, print_table, read_trace, run

PERIODS = 5
COUNTERS = ("pin_hits", "pin_invalidations", "resident_hits", "resident_invalidations")


def device_mebibytes() -> str:
    """With the fake CUDA there is no figure, because its device memory is host memory."""
    if not shutil.which("nvidia-smi"):
        return "-"
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    return subprocess.check_output(["nvidia-smi", *query], text=True).strip()


def report_soak(build: Path, scratch: Path, minutes: float, scale: float) -> None:
    trace, period = scratch / "soak", 60 * minutes / PERIODS
    command = [sys.executable, Path(__file__).with_name("mixed_calls.py"), 60 * minutes, scale]
    variables: dict[str, Any] = {
        "LD_PRELOAD": build / "libblas.so",
        "BLASX_TRACE": trace,
        "BLASX_MODE": "gpu",
    }
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: run(command, **variables, BLASX_SPARSE_MAX_DENSITY="1%"))
        on_device = []
        for _ in range(PERIODS):
            wait([running], period * 0.75)
            on_device.append(device_mebibytes())
            wait([running], period * 0.25)
        samples = running.result()

    totals: Counter[str] = Counter()
    in_calls: defaultdict[float, float] = defaultdict(float)
    first = next(read_trace(trace))
    # The samples' clock starts after the imports, at the first call.
    begun = first["process_seconds"] - first["seconds"]
    for record in read_trace(trace):
        route = f"cpu for {record['reason']}" if record["route"] == "cpu" else record["route"]
        totals.update({route: 1} | {name: record.get(name, 0) for name in COUNTERS})
        in_calls[(record["process_seconds"] - begun) // period] += record["seconds"]

    rows = []
    for i in range(PERIODS):
        rounds = [sample for sample in samples if sample["at"] // period == i]
        if not rounds:
            continue
        rows.append(
            [
                f"{(i + 1) * period / 60:g}",
                str(len(rounds)),
                ms(statistics.median(x["seconds"] for x in rounds)),
                ms(in_calls[i] / len(rounds)),
                f"{max(x['bytes'] for x in rounds) / 2**20:.0f}",
                on_device[i],
                *(str(max(x[k] for x in rounds)) for k in ("threads", "descriptors", "mappings")),
            ]
        )
    header = ["to minute", "rounds", "median round", "mean in calls", "host MiB", "device MiB"]
    print_table([*header, "threads", "descriptors", "mappings"], rows)
    print(", ".join(f"{name} {count}" for name, count in sorted(totals.items())) + ".\n")
