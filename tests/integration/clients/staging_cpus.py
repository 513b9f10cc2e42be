"""Makes one call, and prints the CPUs that each staging thread may use."""

import os

import numpy as np
import threads

np.ones((8, 8)) @ np.ones((8, 8))
for thread in threads.once_asleep():
    if thread["Name"] == "blasx-copy":
        print(*sorted(os.sched_getaffinity(int(thread["Pid"]))))
