"""Usage: splu.py full|laplacian. SciPy factorises a sparse matrix, and solves repeatedly."""

import sys

import numpy as np
import scipy.sparse
import scipy.sparse.linalg


def main() -> None:
    rng = np.random.default_rng(0)
    if sys.argv[1] == "full":
        dense = rng.random((1500, 1500))
        matrix = scipy.sparse.csc_array(dense * (rng.random(dense.shape) < 0.5))
    else:
        line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(300, 300))
        matrix = scipy.sparse.kronsum(line, line, format="csc")
    factors = scipy.sparse.linalg.splu(matrix)
    for columns in [1] * 50 + [16] * 4:
        b = rng.random((matrix.shape[0], columns))
        if not np.allclose(matrix @ factors.solve(b), b, atol=1e-6):
            sys.exit("the solution is wrong")


if __name__ == "__main__":
    main()
