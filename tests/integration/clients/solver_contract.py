"""Usage: solver_contract.py CASE. What LAPACK promises beyond the numbers of a good call."""

import ctypes
import itertools
import mmap
import os
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import blas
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
    given |= {"norm": "1", "anorm": 1}
    given |= {name: np.zeros(n) for name in ("tau", "s", "w")}
    return given | {name: np.zeros((n, n)) for name in ("U", "VT", "Z")} | changes


def spoilt(given, name, place, value):
    given[name][place] = value
    return given


def assert_left_to_cpu(letter, op, given, reason):
    """Equal bits also show that the input reached the CPU intact."""
    ours = lapack.call(letter, op, given)
    assert lapack.last_record()["reason"] == reason, (op, lapack.last_record())
    theirs = lapack.call(letter, op, given, lapack.cpu())
    for name, value in vars(theirs).items():
        if "work" not in name:
            assert np.array_equal(getattr(ours, name), value, equal_nan=True), (op, name)
    return ours


def not_finite():
    for letter, value in zip("sdcz", [np.nan, np.inf, -np.inf, complex(1, np.nan)], strict=True):
        for op in (
            "getrf", "gesv", "getrs", "potrf", "posv", "sysv", "trtrs", "trtri", "geqrf", "orgqr"
        ):  # fmt: skip
            given = spoilt(arguments(letter), "A", (N - 1, K), value)
            assert_left_to_cpu(letter, op, given, "not_finite")
        for op in ("gesv", "getrs", "potrs", "trtrs"):
            given = spoilt(arguments(letter), "B", (N - 1, 1), value)
            assert_left_to_cpu(letter, op, given, "not_finite")
    for op in ("potrf", "getrf", "syevd", "gesdd"):
        given = spoilt(arguments("d", 600), "A", (599, 599), np.nan)
        assert_left_to_cpu("d", op, given, "not_finite")


def breakdowns():
    for letter in "sdcz":
        for op, place, value in (("potrf", (K, K), -1), ("potrf", (K, 0), 9), ("posv", (K, 0), 9)):
            given = spoilt(arguments(letter), "A", place, value)
            assert assert_left_to_cpu(letter, op, given, "breakdown").info == K + 1
        for op in ("getrf", "gesv", "gels"):
            given = spoilt(arguments(letter), "A", np.s_[:, K], 0)
            result = assert_left_to_cpu(letter, op, given, "breakdown")
            assert result.info == K + 1
            assert op == "gels" or ((result.ipiv > np.arange(N)) & (result.ipiv <= N)).all()
        for op in ("trtrs", "trtri", "getri", "potri"):
            given = spoilt(arguments(letter, B=np.zeros((N, 2))), "A", (K, K), 0)
            assert assert_left_to_cpu(letter, op, given, "breakdown").info == K + 1
        for op in ("sytrf", "sysv"):
            given = spoilt(spoilt(arguments(letter), "A", K, 0), "A", np.s_[:, K], 0)
            assert assert_left_to_cpu(letter, op, given, "breakdown").info == K + 1
        given = spoilt(arguments(letter, B=np.eye(N)), "B", (K, K), -1)
        assert assert_left_to_cpu(letter, "sygvd", given, "breakdown").info == N + K + 1


def overflows():
    """These are found only in the result, when the input is already partly overwritten."""
    for op in ("getri", "potri", "trtri"):
        assert_left_to_cpu(
            "d", op, spoilt(arguments("d", 600), "A", (599, 599), 1e-320), "not_finite"
        )
    given = spoilt(arguments("d", 600, diag="U"), "A", ([598, 599], [597, 598]), 1e200)
    assert_left_to_cpu("d", "trtri", given, "not_finite")
    given = arguments("s")
    assert_left_to_cpu(
        "s", "gesv", given | {"A": given["A"] / 1e20, "B": given["B"] * 1e20}, "not_finite"
    )


def strange_pivots():
    assert_left_to_cpu("d", "getrs", arguments("d", ipiv=np.ones(N)), "unsupported")


def least_accepted(letter, op, given, length, most):
    low = 0
    while most - low > 1:
        middle = (low + most) // 2
        lapack.call(letter, op, given | {length: middle})
        record = lapack.last_record()
        is_taken = (record["routine"], record["route"]) == (lapack.routine_name(letter, op), "gpu")
        low, most = (low, middle) if is_taken else (middle, most)
    return most


def with_least_workspace(letter, op):
    def run(given):
        lengths = [name for name in lapack.parameters(letter, op) if name in lapack.LENGTHS]
        query = given | dict.fromkeys(lengths, -1)
        ours = lapack.call(letter, op, query)
        assert lapack.last_record()["reason"] == "workspace_query"
        theirs = lapack.call(letter, op, query, lapack.cpu())
        least, answers = {}, {}
        for length in lengths:
            answers[length] = getattr(theirs, lapack.LENGTHS[length])[0]
            assert getattr(ours, lapack.LENGTHS[length])[0] == answers[length]
            least[length] = least_accepted(letter, op, given, length, int(answers[length].real))
        assert lapack.call(letter, op, given | least, lapack.cpu()).info == 0, (op, least)
        result = lapack.call(letter, op, given | least)
        assert lapack.last_record()["route"] == "gpu"
        assert all(getattr(result, lapack.LENGTHS[x])[0] == answers[x] for x in lengths)
        return result

    return run


def workspaces():
    """The GPU takes no call that LAPACK would refuse, and any with the workspace it asks for."""
    for letter, sizes in zip("dzzd", [(4, 9, 2), (4, 9, 2), (30, 5, 1), (30, 5, 1)], strict=True):
        for op in (op for op, names in lapack.SIGNATURES.items() if "lwork" in names):
            for options in variants(op)[:: 1 if op == "gesdd" else 3]:
                run = with_least_workspace(letter, op)
                assert (
                    Trial(letter, Source(0, letter, "random"), sizes, options, run).worst(op)
                    < THRESHOLD
                )


def documented_workspaces():
    square = {"B": np.eye(N), "jobz": "V", "liwork": 3 + 5 * N, "lwork": 1 + 6 * N + 2 * N * N}
    for op, given in {
        "getri": {"lwork": N},
        "sysv": {"lwork": 1},
        "geqrf": {"lwork": N},
        "gels": {"lwork": 2 * N},
        "gelsd": {"lwork": 12 * N + 50 * N + 2 * N + 26**2},
        "syev": {"lwork": 3 * N - 1},
        "sygvd": square,
        "syevr": {"lwork": 26 * N, "liwork": 10 * N},
        "gesdd": {"lwork": 10 * N},
        "gesvd": {"lwork": 5 * N, "jobu": "a", "jobvt": "s"},
    }.items():
        assert lapack.call("d", op, arguments("d", **given)).info == 0
        assert lapack.last_record()["route"] == "gpu", op


def condition_from_our_factors():
    given = arguments("d", 40)
    estimates = []
    for library in (blas.PROCESS, lapack.cpu()):
        lu = lapack.call("d", "getrf", given, library)
        estimates.append(lapack.call("d", "gecon", given | {"A": lu.A}, lapack.cpu()).rcond)
    assert estimates[0] > 0 and np.isclose(*estimates)


def estimates_left_to_cpu():
    for letter, op in itertools.product("sz", ("gecon", "pocon", "trcon")):
        for place, value, reason in (((K, K), 0, "breakdown"), ((N - 1, K), np.inf, "not_finite")):
            assert_left_to_cpu(letter, op, spoilt(arguments(letter), "A", place, value), reason)
    for op in ("gecon", "pocon"):
        assert_left_to_cpu("d", op, arguments("d", anorm=0), "badly_scaled")
        assert_left_to_cpu("d", op, arguments("d", anorm=np.inf), "not_finite")
    for op, tiny, reason in (("trcon", 1e-200, "badly_scaled"), ("pocon", 1e-200, "not_finite")):
        assert_left_to_cpu("d", op, spoilt(arguments("d"), "A", (K, K), tiny), reason)


def refusals():
    for op in ("getrf", "gesv", "potrf", "potri", "sytrf", "gels", "syevd", "gesdd"):
        assert_left_to_cpu("d", op, arguments("d"), "unsupported")


def beyond_32_bits():
    """The zero on its diagonal spares the CPU the work."""
    n, no_reserve = 47000, 0x4000
    zeros = mmap.mmap(-1, 4 * n * n, mmap.MAP_PRIVATE | no_reserve)
    order, info = ctypes.byref(ctypes.c_int(n)), ctypes.c_int()
    blas.PROCESS.spotri_(b"L", order, np.frombuffer(zeros).ctypes, order, ctypes.byref(info))
    assert (info.value, lapack.last_record()["reason"]) == (1, "unsupported")


def too_large_for_the_card():
    assert_left_to_cpu("d", "getrf", arguments("d", 200), "no_memory")


def no_room_on_the_host():
    """The kernel does not enforce this limit."""
    resource.setrlimit(resource.RLIMIT_RSS, (1 << 20, resource.RLIM_INFINITY))
    assert_left_to_cpu("d", "potrf", arguments("d", 1500), "no_memory")


def one_factor_many_solves():
    for letter, op, sides in [
        ("d", "getrs", 1),
        ("c", "getrs", 7),
        ("z", "potrs", 3),
        ("s", "trtrs", 1),
    ]:
        given = arguments(letter, 200, nrhs=sides, B=np.ones((200, sides)))
        given["A"] = a = blas.Matrix(given["A"].astype(blas.TYPES[letter]), is_fenced=False)

        def solve(library=blas.PROCESS, letter=letter, op=op, given=given):
            return lapack.call(letter, op, given, library).B

        for change in (lambda x: x, lambda x: 2 * x, lambda x: x + np.eye(200, k=-199)):
            a.hold(change(a.original).astype(a.original.dtype))
            expected = solve(lapack.cpu())
            for _ in range(400):
                blas.assert_close(solve(), expected, op)
                if lapack.last_record().get("resident_hits"):
                    break
            assert lapack.last_record()["bytes_up"] < a.original.nbytes / 10, op
        a.hold(a.original + np.where(np.eye(200, k=-100), np.nan, 0).astype(a.original.dtype))
        assert_left_to_cpu(letter, op, given, "not_finite")


def check(op, seed=0, size=N, **changes):
    def run(given):
        return lapack.call("d", op, given | changes)

    trial = Trial("d", Source(seed, "d", "random"), (size, size, 2), variants(op)[0], run)
    assert trial.worst(op) < THRESHOLD


def threads():
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(check, ["gesv", "posv", "syevd", "gels"] * 3, range(12), [30, 280, 40, 50] * 3)
        )


def wrong_vectors():
    for letter in "sz":
        assert_left_to_cpu(letter, "syevd", arguments(letter, jobz="V"), "inaccurate")
        assert_left_to_cpu(letter, "sygvd", arguments(letter, B=np.eye(N), jobz="V"), "inaccurate")
    check("gesdd")
    wide = spoilt(arguments("d", m=5, jobz="S"), "A", np.s_[:, -1], 0)
    assert np.abs(lapack.call("d", "gesdd", wide).VT[:5, -1]).max() < 1e-15


def skewed_vectors():
    """Q'Q - I has a 1-norm of 32 n roundoffs. At some orders, one probe sees little of it."""
    for letter, n in zip("sdcz" * 4, range(30, 190, 10), strict=True):
        assert_left_to_cpu(
            letter, "syevd", arguments(letter, n, A=np.eye(n), jobz="V"), "inaccurate"
        )


def wrong_values():
    """The last singular value is so small that the Frobenius norm does not show its error."""
    for letter, uplo, n in zip("sdcz", "LUUL", (N, 600, N, N), strict=True):
        given = arguments(letter, n, uplo=uplo)
        given["A"] = given["A"] - 3 * np.eye(n)
        assert_left_to_cpu(letter, "syevd", given, "inaccurate")
        given["A"] = given["A"] + 3 * np.eye(n)
        given["A"][:, -1] /= 100
        assert_left_to_cpu(letter, "gesdd", given, "inaccurate")


def values_alone():
    """The scales make the squares of the elements overflow or underflow."""
    letter, n = os.environ["LETTER"], int(os.environ["ORDER"])
    limits = np.finfo(blas.TYPES[letter])
    for op, uplo, power in (("syevd", "L", 0.49), ("syevd", "U", -0.47), ("gesdd", "L", -0.47)):
        scale, given = float(limits.max) ** power, arguments(letter, n, uplo=uplo)
        given["A"] = given["A"] * scale
        pair = [lapack.call(letter, op, given, library) for library in (blas.PROCESS, lapack.cpu())]
        ours, theirs = (result.s if op == "gesdd" else result.w for result in pair)
        assert np.abs(ours - theirs).max() < n * limits.eps * theirs.max()


def values_of_regular_matrices():
    """Their equal elements and values make rounding errors add up, in the check too."""
    letter, n = os.environ["LETTER"], int(os.environ["ORDER"])
    tridiagonal = 1.2 * np.eye(n) - 0.1 * (np.eye(n, k=1) + np.eye(n, k=-1))
    for a, op in itertools.product((tridiagonal, 0.999 * np.eye(n) + 0.001), ("syevd", "gesdd")):
        assert lapack.call(letter, op, arguments(letter, n, A=a)).info == 0


def tall():
    rng = np.random.default_rng(0)
    a, x = rng.random((int(os.environ["ROWS"]), 4)) - 0.5, rng.random((4, 2))
    assert np.allclose(np.linalg.lstsq(a, a @ x)[0], x)
    q, r = np.linalg.qr(a)
    assert np.allclose(q @ r, a) and np.allclose(q.T @ q, np.eye(4))
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    assert np.allclose(u * s @ vt, a) and np.allclose(u.T @ u, np.eye(4))
    assert np.allclose(np.linalg.svd(a.T, compute_uv=False), s)


def wrong_factors():
    for letter, uplo in zip("sdcz", "LUUL", strict=True):
        for op in ("getrf", "gesv", "potrf", "posv", "sytrf", "sysv", "geqrf", "gels", "gelsd"):
            assert_left_to_cpu(letter, op, arguments(letter, uplo=uplo), "inaccurate")
        given = arguments(letter, uplo=uplo, B=np.eye(N))
        assert_left_to_cpu(letter, "sygvd", given, "inaccurate")
        for op, sizes in itertools.product(("getrf", "geqrf"), ({"m": K}, {"n": K})):
            assert_left_to_cpu(letter, op, arguments(letter) | sizes, "inaccurate")
    assert_left_to_cpu("d", "sytrf", arguments("d", 300), "inaccurate")
    for op in ("getrf", "potrf", "geqrf"):
        assert_left_to_cpu("s", op, arguments("s", 700), "inaccurate")


def wrong_pivots():
    for (letter, uplo), op in itertools.product(("sL", "zU"), ("getrf", "gesv", "sytrf")):
        assert_left_to_cpu(letter, op, arguments(letter, uplo=uplo), "inaccurate")


def singular_and_then_not():
    assert lapack.call("d", "gesv", spoilt(arguments("d"), "A", np.s_[:, K], 0)).info == K + 1
    assert lapack.call("d", "getrf", arguments("d")).info == 0


def wide_plain_names():
    for op in ("getrf", "gesv", "sytrf"):
        given = arguments("d", is_wide=True)
        given["A"] = given["A"] - 3 * np.eye(N)
        ours = lapack.call("d", op, given)
        assert lapack.last_record()["route"] == os.environ["BLASX_MODE"]
        assert ours.info == 0 and (ours.ipiv != np.arange(1, N + 1)).any()
        assert (ours.ipiv == lapack.call("d", op, given, lapack.cpu()).ipiv).all()


def wide_without_blas():
    result = lapack.call("d", "getrf", arguments("d", is_wide=True))
    assert result.info == 0 and (result.ipiv == np.arange(1, N + 1)).all()


def definite_and_not_in_turn():
    for place in ((0, 0), (1, 1), (0, 0)):
        lapack.call("d", "potrf", spoilt(arguments("d", 700), "A", place, -1))
    lapack.call("d", "potrf", arguments("d", 700))


def exit_during_a_solver():
    given = arguments("d", 250, jobz="V")

    def solve_for_ever():
        while True:
            lapack.call("d", "syevd", given)

    lapack.call("d", "syevd", given)
    threading.Thread(target=solve_for_ever, daemon=True).start()
    time.sleep(0.03)


def other_width_on_the_cpu():
    for letter in "dc":
        for op in lapack.SIGNATURES:

            def run(given, letter=letter, op=op):
                return lapack.call(letter, op, given, spelling=blas.Spelling("", "64_"))

            trial = Trial(letter, Source(0, letter, "random"), (40, 30, 2), variants(op)[0], run)
            assert trial.worst(op) < THRESHOLD


globals()[sys.argv[1]]()
