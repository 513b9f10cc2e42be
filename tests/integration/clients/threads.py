"""The threads that blasx has started. CUDA and the sanitizers have threads of their own."""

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
    ours = [status for status in statuses() if status["Name"].startswith("blasx")]
    return [{name: status[name] for name in fields} for status in ours]


def once_asleep():
    """Waits for every thread to sleep, since one of ours may not have named itself yet."""
    before = None
    while True:
        is_quiet = all(status["State"].startswith("S") for status in statuses())
        now = summaries()
        if is_quiet and now == before:
            return now
        before = now
        time.sleep(0.01)
