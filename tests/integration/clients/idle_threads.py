"""Prints the state of blasx's threads after each of two calls, and again some time later."""

import json
import time

import numpy as np
import threads

a = np.ones((300, 300))
seen = []
for _ in range(2):
    assert (a @ a == 300).all()
    seen.append(threads.once_asleep())
time.sleep(0.3)
print(json.dumps([*seen, threads.summaries()]))
