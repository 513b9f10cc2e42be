"""Makes one call, and prints the CPUs that each staging thread may use."""

import os
import time
from pathlib import Path

import numpy as np

np.ones((8, 8)) @ np.ones((8, 8))
time.sleep(0.1)
for task in Path("/proc/self/task").iterdir():
    if (task / "comm").read_text() == "blasx-copy\n":
        print(*sorted(os.sched_getaffinity(int(task.name))))
