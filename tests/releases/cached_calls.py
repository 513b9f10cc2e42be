"""Products whose operands get pinned or resident, and are then rewritten or unmapped."""

import mmap

import numpy as np

ORDER = 200
REPEATS = 8


def mapped_ones(flags):
    matrix = np.frombuffer(mmap.mmap(-1, 8 * ORDER * ORDER, flags)).reshape(ORDER, ORDER)
    matrix[:] = 1
    return matrix


def multiply(matrix, step, repeats=REPEATS):
    for _ in range(repeats):
        if step:
            matrix += step
        assert (matrix @ np.ones(ORDER) == ORDER * matrix[0, 0]).all()


resident, pinned = mapped_ones(mmap.MAP_PRIVATE), mapped_ones(mmap.MAP_PRIVATE)
multiply(resident, step=0)
multiply(resident, step=1, repeats=1)
multiply(pinned, step=1, repeats=2 * REPEATS)
del pinned
# Shared memory cannot be cached, so these lines name an obstacle.
multiply(mapped_ones(mmap.MAP_SHARED), step=0)
