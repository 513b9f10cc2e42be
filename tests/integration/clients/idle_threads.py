"""Prints our threads' states, wake-ups and blocked signals, some time after the last call."""

import json
import time
from pathlib import Path

import numpy as np


def our_threads():
    statuses = [
        dict(line.split(":\t", 1) for line in path.read_text().splitlines() if ":\t" in line)
        for path in sorted(Path("/proc/self/task").glob("*/status"))
    ]
    fields = ("Name", "Pid", "State", "voluntary_ctxt_switches", "SigBlk")
    return [{key: s[key] for key in fields} for s in statuses if s["Name"].startswith("blasx")]


a = np.ones((300, 300))
seen = []
for _ in range(2):
    assert (a @ a == 300).all()
    deadline = time.monotonic() + 30
    time.sleep(0.2)
    while any(t["State"][0] != "S" for t in our_threads()) and time.monotonic() < deadline:
        time.sleep(0.1)
    seen.append(our_threads())
time.sleep(0.3)
print(json.dumps([*seen, our_threads()]))
