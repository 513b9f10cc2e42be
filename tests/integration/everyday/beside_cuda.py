"""Usage: beside_cuda.py torch|cupy before|after. That library uses the GPU itself."""

import importlib
import sys

import numpy as np

name, order = sys.argv[1:]
a = np.random.default_rng(0).standard_normal((400, 400))


def on_host():
    for _ in range(6):
        product = a @ a.T.copy()
    print(np.abs(product).sum(), np.linalg.eigvalsh(product)[-1], sep="\n")


def on_device():
    library = importlib.import_module(name)
    b = library.from_numpy(a).cuda() if name == "torch" else library.asarray(a)
    print(float(abs(b @ b.T).sum()), float(library.linalg.eigvalsh(b @ b.T)[-1]), sep="\n")


for step in [on_device, on_host, on_device, on_host, on_device][order == "after" :]:
    step()
