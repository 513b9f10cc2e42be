"""LAPACK's own test programs, with every solver that they call on the GPU."""

import json
import re
from collections import Counter

import pytest
from clients.lapack import routine_name
from harness import BLAS_ON_CPU, REFERENCE_BLAS, REFERENCE_LAPACK

# They try singular matrices, and ones near overflow and underflow.
EXCUSES = {"invalid", "no_arithmetic", "workspace_query", "small_workspace"}
EXCUSES |= {"breakdown", "badly_scaled", "not_finite", "inaccurate"}


def run_netlib(shim, program, letter, given, ops):
    """Returns what it printed."""
    # The trace is large, so it is counted here and not by the harness.
    trace = shim.scratch / "netlib.jsonl"
    options = {"mode": "gpu", "trace": trace, "quiet": False, "threads": 1} | BLAS_ON_CPU
    libraries = [REFERENCE_LAPACK, REFERENCE_BLAS]
    result = shim.run(
        REFERENCE_LAPACK / (program + letter), stdin=given, libraries=libraries, **options
    )
    # These programs exit 0 whatever happens.
    assert not re.search(r"\*\*\*|fail|error code|returned info", result.stdout, re.I), (
        result.stdout
    )
    assert "End of tests" in result.stdout
    assert "blasx" not in result.stderr

    with trace.open() as lines:
        starts = Counter(line[: line.index(',"m"')] + "}" for line in lines)
    trace.unlink()
    counts = {tuple(json.loads(start).values()): count for start, count in starts.items()}
    assert {reason for _, route, reason in counts if route == "cpu"} <= EXCUSES
    for op in ops.split():
        assert counts.get((routine_name(letter, op), "gpu", "mode_gpu"), 0) >= 20, op
    return result.stdout


def input_of(shim, name):
    shim.needs((REFERENCE_LAPACK / name).exists(), "liblapack-test")
    return (REFERENCE_LAPACK / name).read_text()


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sdcz")
def test_netlib_linear_equations(shim, letter):
    given = input_of(shim, f"{letter}test.in")
    others = rf"(?m)^{letter.upper()}(?!GE|PO|SY|TR|QR|LS)[A-Z][A-Z\d]\b.*\n"
    ops = "getrf getrs gesv getri potrf potrs posv potri sytrf sysv trtrs trtri"
    ops += " gecon pocon trcon geqrf orgqr gels gelsd"
    report = run_netlib(shim, "xlintst", letter, re.sub(others, "", given), ops)
    assert len(re.findall("passed the threshold", report)) == 9, report
    assert len(re.findall("passed the tests of the error exits", report)) == 9, report


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(
    ("name", "ops"),
    [("sep.in", "syev syevd syevr"), ("{}sg.in", "sygvd"), ("svd.in", "gesdd gesvd")],
    ids=["sep", "sg", "svd"],
)
def test_netlib_eigenproblems(shim, letter, name, ops):
    given = input_of(shim, name.format(letter))
    # It repeats everything for each block size, which means nothing to a GPU.
    given, changed = re.subn(r"(?m)^\d+(?= +Number of (values of NB|parameter values))", "1", given)
    assert changed == 1
    report = run_netlib(shim, "xeigtst", letter, given, ops)
    assert len(re.findall("passed the threshold", report)) == (1 if ops == "sygvd" else 2), report
