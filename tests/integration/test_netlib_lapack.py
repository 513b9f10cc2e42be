"""LAPACK's own test programs, with every solver that they call on the GPU."""

import itertools
import json
import re
from collections import Counter

import pytest
from clients.lapack import operations, routine_name
from harness import BLAS_ON_CPU, REFERENCE_BLAS, REFERENCE_LAPACK, read_trace

# They try singular matrices, and ones near overflow and underflow.
EXCUSES = {"invalid", "no_arithmetic", "workspace_query", "small_workspace"}
EXCUSES |= {"breakdown", "badly_scaled", "not_finite", "inaccurate"}


def run_netlib(shim, program, letter, given, ops, excuse=lambda report, _: report):
    """Returns what it printed, less what `excuse` takes out, given the trace."""
    # The trace is large, so it is counted here and not by the harness.
    trace = shim.scratch / "netlib.jsonl"
    options = {"mode": "gpu", "trace": trace, "quiet": False, "threads": 1} | BLAS_ON_CPU
    libraries = [REFERENCE_LAPACK, REFERENCE_BLAS]
    result = shim.run(
        REFERENCE_LAPACK / (program + letter), stdin=given, libraries=libraries, **options
    )
    report = excuse(result.stdout, trace)
    # These programs exit 0 whatever happens.
    assert not re.search(r"\*\*\*|fail|error code|returned info", report, re.I), report
    assert "End of tests" in report
    assert "blasx" not in result.stderr

    with trace.open() as lines:
        starts = Counter(line[: line.index(',"m"')] + "}" for line in lines)
    trace.unlink()
    counts = {tuple(json.loads(start).values()): count for start, count in starts.items()}
    assert {reason for _, route, reason in counts if route == "cpu"} <= EXCUSES
    for op in ops.split():
        assert counts.get((routine_name(letter, op), "gpu", "mode_gpu"), 0) >= 20, op
    return report


def input_of(shim, name):
    shim.needs((REFERENCE_LAPACK / name).exists(), "liblapack-test")
    given = (REFERENCE_LAPACK / name).read_text()
    # Most repeat everything for each block size, which means nothing to a GPU.
    given, changed = re.subn(r"(?m)^\d+(?= +Number of (values of NB|parameter values))", "1", given)
    assert changed == (not name.endswith("ed.in"))
    return given


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sdcz")
def test_netlib_linear_equations(shim, letter):
    given = input_of(shim, f"{letter}test.in")
    others = rf"(?m)^{letter.upper()}(?!GE|PO|SY|HE|TR|QR|LQ|QP|LS)[A-Z][A-Z\d]\b.*\n"
    # No test of netlib's calls lauum itself.
    ops = [op for op in operations(letter) if not re.search("ev|gv|gees|svd|sdd|lauum", op)]
    report = run_netlib(shim, "xlintst", letter, re.sub(others, "", given), " ".join(ops))
    # QP has no test of its error exits.
    count = 13 if letter in "cz" else 11
    assert len(re.findall("passed the threshold", report)) == count, report
    assert len(re.findall("passed the tests of the error exits", report)) == count - 1, report


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("sep.in", "syev syevd syevr syevx"),
        ("{}sg.in", "sygv sygvd sygvx"),
        ("svd.in", "gesdd gesvd"),
    ],
    ids=["sep", "sg", "svd"],
)
def test_netlib_eigenproblems(shim, letter, name, ops):
    given = input_of(shim, name.format(letter))
    if "sygv" not in ops:
        # Those are the steps that the CPU's drivers take, such as gebrd and steqr.
        given = re.sub(r"(?m)^T(?= +Put T to test the LAPACK routines)", "F", given)
    report = run_netlib(shim, "xeigtst", letter, given, ops)
    assert len(re.findall("passed the threshold", report)) == 1, report


def without_mixed_routes(report, trace):
    """For each order, type of matrix and workspace, geev is asked for both sets of vectors, none,
    the right and the left. Tests 5 and 6 want the same bits of eigenvalues and right vectors each
    time. That cannot be where the GPU gave up on the left vectors, and only on those."""
    calls = [r for r in read_trace(trace) if r["routine"][1:] == "geev" and r["n"] > 0]
    routes = [r["route"] for r in calls if r["reason"] not in ("invalid", "small_workspace")]
    orders = sorted({r["n"] for r in calls if r["route"] == "gpu"})
    cases = itertools.product(orders, range(1, 22), (1, 2))
    groups = zip(cases, zip(*[iter(routes)] * 4, strict=True), strict=True)
    mixed = {case for case, group in groups if group == ("cpu", "gpu", "gpu", "cpu")}
    failures = re.findall(r"N= *(\d+), IWK= *(\d), .* type *(\d+), test\( [56]\)", report)
    excused = sum((int(n), int(kind), int(space)) in mixed for n, space, kind in failures)
    summary = rf"EV: +{excused} out of +\d+ tests failed to pass"
    return re.sub(summary, "EV: the others passed", report)


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sdcz")
def test_netlib_nonsymmetric_eigenproblems(shim, letter):
    given = input_of(shim, f"{letter}ed.in")
    # The expert drivers follow.
    given = given[: re.search(r"(?m)^.(VX|SX) ", given).start()]
    report = run_netlib(shim, "xeigtst", letter, given, "geev gees", without_mixed_routes)
    assert len(re.findall("passed the threshold", report)) == 2, report
