"""?trsyl is solved in blocks, unless the library would do more than solve it."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import REFERENCE_BLAS, REFERENCE_LAPACK, SYSTEM_LIBRARIES

OPENBLAS = "libopenblas.so.0"


def bundled_openblas(package):
    return next((Path(np.__file__).parents[1] / f"{package}.libs").glob("libscipy_openblas*"), None)


@pytest.fixture
def sylvester(shim):
    def run(scenario, library=OPENBLAS, *spelling, **options):
        return shim.client(
            "sylvester.py", scenario, library, *spelling, OPENBLAS_NUM_THREADS=1, **options
        )

    return run


@pytest.mark.parametrize("scenario", ["options", "shapes", "below_the_diagonal"])
def test_solutions_agree_with_the_librarys(sylvester, scenario):
    assert set(sylvester(scenario).reasons) == {"small"}


@pytest.mark.parametrize(("package", "suffix", "bits"), [("scipy", "", 32), ("numpy", "64_", 64)])
def test_the_spellings_of_pips_libraries(shim, sylvester, package, suffix, bits):
    library = bundled_openblas(package)
    shim.needs(library, f"pip's {package}")
    result = sylvester("types", library, "scipy_", suffix, bits)
    assert {Path(path).name for path in result.field("cpu_library")} == {library.name}


def test_the_spelling_with_only_a_suffix(shim, sylvester, program):
    shim.needs(bundled_openblas("numpy"), "pip's numpy")
    library = program("suffixed_lapack.c", "-shared")
    result = sylvester("types", library, "", "64_", 64, BACK_END=bundled_openblas("numpy"))
    assert set(result.field("cpu_library")) == {str(library)}


@pytest.mark.uninstrumented
def test_plain_names_with_64_bit_integers(shim, sylvester):
    wide = SYSTEM_LIBRARIES / "lapack64/liblapack64.so.3"
    shim.needs(wide.exists(), "liblapack64-3")
    result = sylvester("types", wide, "", "", 64, libraries=[SYSTEM_LIBRARIES / "blas64"])
    assert {Path(path).name for path in result.field("cpu_library")} == {"libblas64.so.3"}


def test_its_products_run_on_the_gpu(sylvester):
    result = sylvester("types", mode="gpu")
    assert set(result.routes) == {"gpu"}
    assert set(result.field("routine")) == {"sgemm", "dgemm", "cgemm", "zgemm"}


@pytest.mark.parametrize(
    "scenario",
    [
        "close_eigenvalues",
        "close_to_a_2x2_block",
        "scaling",
        "not_finite",
        "overlapping_blocks",
        "invalid",
        "rounding",
    ],
)
def test_the_library_gets_the_untouched_input(sylvester, scenario):
    sylvester(scenario)


def test_mode_cpu_leaves_it_to_the_library(sylvester):
    sylvester("left_alone", mode="cpu")


def test_a_reproducible_result_does_not_depend_on_the_threads(sylvester):
    first, second = (sylvester("once", reproducible="on", threads=count) for count in (1, 4))
    assert first.stdout == second.stdout


@pytest.fixture
def caller(program):
    return program("sylvester_caller.c")


@pytest.mark.parametrize("scenario", ["plain", "flags", "small_stack", "after_errors"])
def test_the_caller_is_not_disturbed(shim, caller, scenario):
    assert "dgemm" in shim.run(caller, scenario, OPENBLAS_NUM_THREADS=1).field("routine")


def test_without_a_trace(shim, caller):
    shim.needs_fake()
    assert not shim.run(caller, "plain", trace=None, FAKE_CUDA_LOG="cuda.log").cuda_calls
    assert shim.run(caller, "plain", trace=None, FAKE_CUDA_LOG="cuda.log", min_size=40).cuda_calls


@pytest.mark.uninstrumented
@pytest.mark.parametrize("size", [200 * 48, 100 * 101 * 8], ids=["diagonals", "copy of C"])
def test_without_memory(shim, program, size):
    caller = program("sylvester_caller.c", f"-DREFUSED_BYTES={size}", "-lopenblas")
    assert not shim.run(caller, "plain").trace


@pytest.mark.sweep
@pytest.mark.slow_under_asan
@pytest.mark.parametrize("variable", ["FAKE_CUDA_FAIL_AT", "FAKE_CUDA_FAIL_ONCE"])
def test_a_fault_in_a_product_leaves_the_result_right(shim, caller, variable):
    """The sweeps of gemm try every CUDA call, so a sample is enough here."""
    shim.needs_fake()
    options = {"min_size": 30, "threads": 1, "OPENBLAS_NUM_THREADS": 1, "quiet": False}
    calls = len(shim.run(caller, "plain", FAKE_CUDA_LOG="cuda.log", **options).cuda_log)
    reasons = set()
    for position in range(1, calls, 7):
        reasons |= set(shim.run(caller, "plain", **options, **{variable: position}).reasons)
    assert {"large", "gpu_failed"} <= reasons


@pytest.mark.uninstrumented
@pytest.mark.parametrize("leads_back", [False, True])
def test_behind_a_library_that_passes_calls_on(shim, program, caller, leads_back):
    back_end = shim.build / "libblas.so" if leads_back else None
    also = [program("dispatcher.c", "-shared")]
    if leads_back:  # the only other library is the one that blasx must open
        caller = program("sylvester_caller.c", *also)
    result = shim.run(caller, "flags", also=also, BACK_END=back_end, OPENBLAS_NUM_THREADS=1)
    assert "dispatcher" in result.stdout
    assert "dgemm" in result.field("routine")


NO_LIBRARY = """
import ctypes
one, info = ctypes.byref(ctypes.c_int(1)), ctypes.c_int(0)
ctypes.CDLL(None).scipy_dtrsyl_(b"N", b"N", *[one] * 10, ctypes.byref(info))
print(info.value)
"""


def test_with_no_library(shim):
    result = shim.run(sys.executable, "-c", NO_LIBRARY, quiet=False)
    assert result.stdout == "-1\n"
    assert "dtrsyl was not done: no CPU library has it" in result.only_warning()


@pytest.mark.uninstrumented
def test_the_report_and_explain(shim, caller):
    options = {"quiet": False, "OPENBLAS_NUM_THREADS": 1}
    report = shim.command("run", "--report", caller, "flags", **options).stderr
    assert re.search(r"dtrsyl +cpu +2 +\S+ +1 in blocks", report)
    assert "On the CPU as unblocked: 2 calls" in report
    assert re.search(r"^dgemm +cpu", report, re.MULTILINE)
    assert "into calls to gemm" in shim.command("explain", "ztrsyl", 100).stdout


LYAPUNOV = """
import numpy as np, scipy.linalg
a, q = np.random.default_rng(0).normal(size=(2, 150, 150))
print(*scipy.linalg.solve_continuous_lyapunov(a - 20 * np.eye(150), q)[::30, ::30].flat)
"""


def test_scipy_solves_a_lyapunov_equation(shim):
    result = shim.compare("dgemm", sys.executable, "-c", LYAPUNOV, OPENBLAS_NUM_THREADS=1)
    halves = [r for r in result.trace if r["n"] == 150 and r["m"] + r["k"] == 150]
    assert [record["route"] for record in halves] == ["gpu"]


@pytest.mark.uninstrumented
@pytest.mark.parametrize("letter", "sc")
def test_netlib_condition_estimation(shim, letter):
    """From LAPACK 3.11, this deck has equations of order up to 245, many of them near overflow."""
    deck = REFERENCE_LAPACK / f"{letter}ec.in"
    shim.needs(deck.exists(), "liblapack-test")
    options = {"libraries": [REFERENCE_LAPACK, REFERENCE_BLAS], "trace": None, "quiet": False}
    options |= {"preload": False, "also": [shim.build / "libblasx_report.so"], "report": "on"}
    result = shim.run(REFERENCE_LAPACK / f"xeigtst{letter}", stdin=deck.read_text(), **options)
    assert not re.search(r"\*\*\*|fail|Error in", result.stdout), result.stdout
    assert "passed the threshold" in result.stdout
    assert re.search(rf"{letter}trsyl +cpu +\d+ +\S+ +[1-9]\d* in blocks", result.stderr)
