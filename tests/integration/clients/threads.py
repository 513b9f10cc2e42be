"""The threads that blasx has started. Run with OPENBLAS_NUM_THREADS=1, so there are no others."""

import os
import time
from pathlib import Path


def statuses():
    return [
        dict(line.split(":\t", 1) for line in path.read_text().splitlines() if ":\t" in line)
        for path in sorted(Path("/proc/self/task").glob("*/status"))
        if int(path.parent.name) != os.getpid()
    ]


def summaries():
    fields = ("Name", "Pid", "State", "voluntary_ctxt_switches", "SigBlk")
    return [{name: status[name] for name in fields} for status in statuses()]


def once_asleep():
    """Waits until each has named itself, and has not woken between two looks."""
    before = None
    while (now := summaries()) != before or not all(
        thread["Name"].startswith("blasx") and thread["State"].startswith("S") for thread in now
    ):
        before = now
        time.sleep(0.01)
    return now
