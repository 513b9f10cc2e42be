"""What the clients that test the solvers' contract share."""

import lapack
import numpy as np
from matrices import Source
from solver_checks import THRESHOLD, Trial, variants

N, K = 12, 5
np.seterr(all="ignore")


def arguments(letter, n=N, **changes):
    """Enough for any routine. A is definite, and passes for any factorisation."""
    source = Source(0, letter, "random")
    a = source.random(n, n) / n
    given = {"m": n, "n": n, "k": n, "nrhs": 2, "A": a + a.conj().T + 3 * np.eye(n)}
    given |= {"B": source.random(n, 2), "ipiv": np.full(n, n), "itype": 1, "rcond": -1}
    given |= {"uplo": "L", "trans": "N", "diag": "N", "jobz": "N", "range": "A"}
    given |= {"norm": "1", "anorm": 1, "side": "L", "C": source.random(n, n)}
    given |= {"jobvl": "N", "jobvr": "N", "jobvs": "N", "sort": "N"}
    vectors = ("tau", "s", "w", "wr", "wi", "values", "jpvt", "ifail", "bwork")
    given |= {name: np.zeros(n) for name in vectors}
    return given | {x: np.zeros((n, n)) for x in ("U", "VT", "Z", "VL", "VR", "VS")} | changes


def with_hermitian(letter, *ops):
    """Adds the "he" form of each, for a complex type."""
    return [*ops, *(op.replace("sy", "he") for op in ops if letter in "cz")]


def spoilt(given, name, place, value):
    given[name][place] = value
    return given


def assert_left_to_cpu(letter, op, given, reason):
    """Equal bits also show that the input reached the CPU intact."""
    ours = lapack.call(letter, op, given)
    assert lapack.last_record()["reason"] in reason.split(" or "), (op, lapack.last_record())
    theirs = lapack.call(letter, op, given, lapack.cpu())
    for name, value in vars(theirs).items():
        if "work" not in name:
            assert np.array_equal(getattr(ours, name), value, equal_nan=True), (op, name)
    return ours


def on_gpu(letter, op, given):
    result = lapack.call(letter, op, given)
    assert (result.info, lapack.last_record()["route"]) == (0, "gpu"), (op, lapack.last_record())
    return result


def check(op, seed=0, size=N, **changes):
    def run(given):
        return lapack.call("d", op, given | changes)

    trial = Trial("d", Source(seed, "d", "random"), (size, size, 2), variants(op)[0], run)
    assert trial.worst(op) < THRESHOLD
