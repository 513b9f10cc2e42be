"""The routines that are shared among spare threads, and never run on a GPU."""

import functools
import re
import sys
from pathlib import Path

import pytest
from harness import HERE, REFERENCE_BLAS, SYSTEM_LIBRARIES

# The first calls of a run are always forwarded, to time the CPU library.
MOSTLY_SHARED = 0.2
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


@pytest.fixture
def counting(program):
    return program("counting_copy.c", "-shared")


@pytest.fixture
def on_machine(shim, program, manual_clock):
    """Runs a program where the kernel says that this many threads are runnable.

    A negative number gives even a small machine several idle CPUs.
    """

    def run(*command, runnable=-8, also=(manual_clock,), **options):
        (shim.scratch / "proc").mkdir(exist_ok=True)
        (shim.scratch / "proc/loadavg").write_text(f"0.00 0.00 0.00 {runnable}/100 1234\n")
        also = [program("other_machine.c", "-shared"), *also]
        options = {"threads": 3, "OPENBLAS_NUM_THREADS": 1} | options
        return shim.run(*command, also=also, OTHER_MACHINE=shim.scratch, **options)

    return run


def share_forwarded(on_machine, copies, scenario, **options):
    return float(on_machine(copies, scenario, **options).stdout)


@pytest.fixture
def forwarded(on_machine, program, counting):
    copies = program("copies.c", counting, "-lopenblas")
    return functools.partial(share_forwarded, on_machine, copies)


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("name", ["xblat1{}", "x{}cblat1"])
def test_netlib_level_1(shim, name, letter):
    tester = REFERENCE_BLAS / name.format(letter)
    shim.needs(tester.exists(), "libblas-test")
    result = shim.run(tester, libraries=[REFERENCE_BLAS], LD_DEBUG="bindings", quiet=False)
    assert re.search(rf"to \S*/libblas.so \[0\]: .*{letter}copy", result.stderr)
    assert re.search(rf"{letter}copy\s+-+ PASS", result.stdout, re.IGNORECASE)
    assert "FAIL" not in result.stdout


@pytest.mark.threads
def test_random_runs_equal_the_reference(shim, on_machine, program, counting):
    cases = 64 if shim.sanitizer_runtime else 640
    assert int(on_machine(program("random_copies.c", counting), cases).stdout) > cases / 4


def test_a_run_is_shared_even_without_a_gpu(forwarded):
    assert forwarded("transpose", FAKE_CUDA_DEVICES=0, CUDA_VISIBLE_DEVICES="") < MOSTLY_SHARED


@pytest.mark.parametrize("scenario", ["with_gaps", "irregular", "lone"])
def test_copies_that_are_no_run_are_forwarded(forwarded, scenario):
    assert forwarded(scenario) == 1


def test_the_first_touch_of_a_large_matrix_is_shared(forwarded):
    assert forwarded("lone_into_fresh_memory") == 0


@pytest.mark.parametrize("options", [{"mode": "cpu"}, {"runnable": 4096}, {"runnable": "?"}])
def test_no_thread_starts_under_mode_cpu_or_without_idle_cpus(forwarded, options):
    assert forwarded("without_threads", **options) == 1


def test_late_threads_are_done_without(on_machine, program, counting):
    longer = program("copies.c", "-DCOLUMNS=1000", counting, "-lopenblas")
    assert 0.5 < share_forwarded(on_machine, longer, "transpose", STALL_THREADS=1) < 0.8


@pytest.mark.threads
def test_threads_end_when_idle_and_start_again(forwarded):
    assert forwarded("threads_end_and_restart") < MOSTLY_SHARED


@pytest.mark.uninstrumented
def test_only_the_threads_that_a_run_needs_are_started(forwarded):
    assert forwarded("few_threads", threads=30, runnable=-30) < MOSTLY_SHARED


@pytest.mark.uninstrumented
def test_a_signal_handler_may_jump_out_of_a_run(forwarded):
    assert forwarded("interrupted") < MOSTLY_SHARED


@pytest.mark.threads
def test_runs_beside_each_other_and_beside_offloaded_calls(on_machine, program, counting):
    result = on_machine(program("copies.c", counting, "-lopenblas"), "at_once", mode="gpu")
    assert float(result.stdout) < 1
    assert set(result.routes) == {"gpu"}


@pytest.mark.uninstrumented
def test_a_child_forked_during_a_run_starts_its_own_threads(forwarded):
    assert forwarded("forks") < 1


@pytest.mark.uninstrumented
@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("advised_block", {}),
        ("advised_block", {"runnable": 4096}),
        ("plain_block", {"huge_pages": "off"}),
        ("plain_block", {"mode": "cpu"}),
        ("own_mapping", {}),
    ],
)
def test_only_a_whole_block_from_malloc_gets_huge_pages(shim, forwarded, scenario, options):
    shim.needs(HUGE_PAGES.exists(), "a kernel with transparent huge pages")
    is_shared = not options.keys() & {"runnable", "mode"}
    assert (forwarded(scenario, GLIBC_TUNABLES=None, **options) < MOSTLY_SHARED) == is_shared


def test_the_plain_names_take_the_width_of_the_library(on_machine, program):
    wide = program("counting_copy.c", "-shared", "-DINTEGER=int64_t")
    copies = program("copies.c", wide, "-lopenblas")
    assert share_forwarded(on_machine, copies, "negative_wide_length") == 1


COPY_THREE = """
import ctypes, sys
x, y = (ctypes.c_double * 3)(1, 2, 3), (ctypes.c_double * 3)()
n, up, down = (ctypes.byref(ctypes.c_int(value)) for value in (3, 1, -1))
for _ in range(2):
    ctypes.CDLL(None)[sys.argv[1]](n, x, up, y, down)
print(*y)
"""


@pytest.mark.uninstrumented
@pytest.mark.parametrize("leads_back", [False, True])
def test_a_copy_needs_no_library(shim, program, leads_back):
    also = [program("dispatcher.c", "-shared")] if leads_back else []
    name = "dcopy_" if leads_back else "scipy_dcopy_"
    back_end = shim.build / "libblas.so"
    result = shim.run(sys.executable, "-c", COPY_THREE, name, also=also, BACK_END=back_end)
    assert "3.0 2.0 1.0" in result.stdout
    assert ("dispatcher" in result.stdout) == leads_back


OWN_SCOPY = """
import ctypes, sys
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
for number in (3, 4):
    ctypes.CDLL(None).scopy_(number, 1, 5)
"""


@pytest.mark.uninstrumented
def test_an_unrelated_function_named_scopy(shim, program):
    own = program("own_scopy.c", "-shared")
    assert shim.run(sys.executable, "-c", OWN_SCOPY, own).stdout == "3 1 5\n4 1 5\n"


NUMPY_BOTH_WAYS = """
import numpy as np
a = np.diag(np.arange(1.0, 1501) ** 2)
a[:, 0] = a[0] = 1
factor = np.linalg.cholesky(a)
assert np.allclose(factor @ factor[-3:].T, a[:, -3:]) and not np.triu(factor, 1).any()
"""


@pytest.mark.uninstrumented
def test_the_report_counts_numpys_copies(shim, on_machine):
    command = shim.build / "blasx", "run", "--report", "--min-size=9999", sys.executable
    result = on_machine(*command, "-c", NUMPY_BOTH_WAYS, also=(), preload=False, quiet=False)
    calls, shared = re.search(r"dcopy +cpu +(\d+) +\S+ +(\d+) on threads", result.stderr).groups()
    assert int(calls) == 3000 > int(shared) > 0
    assert "On the CPU as memory_bound: 3000 calls" in result.stderr


@pytest.mark.uninstrumented
@pytest.mark.parametrize(
    ("config", "theirs", "expected"),
    [
        ("", None, "glibc.malloc.hugetlb=1"),
        ("", "glibc.malloc.arena_max=2", "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=2"),
        ("", "glibc.malloc.hugetlb=0", "glibc.malloc.hugetlb=0"),
        ("huge_pages = off", None, ""),
        ("mode = cpu", None, ""),
        ("tile = wide", None, "glibc.malloc.hugetlb=1"),
    ],
)
def test_run_asks_glibc_for_huge_pages(shim, config, theirs, expected):
    (shim.scratch / "own.conf").write_text(config)
    command = "sh", "-c", "echo $GLIBC_TUNABLES"
    result = shim.command("run", "--config=own.conf", *command, GLIBC_TUNABLES=theirs)
    assert result.stdout.strip() == expected


@pytest.mark.threads
@pytest.mark.parametrize(
    ("options", "shared"),
    [
        ({}, 6),
        ({"reproducible": "on"}, 0),
        ({"mode": "cpu"}, 0),
        ({"threads": 2}, 0),
    ],
)
def test_norms_equal_the_librarys(shim, on_machine, manual_clock, options, shared):
    """Of each routine's 14 calls, 6 are for a 1-norm or an infinity norm that is finite."""
    also = [shim.build / "libblasx_report.so", manual_clock]
    command = sys.executable, HERE / "clients/norms.py"
    result = on_machine(*command, also=also, preload=False, report="on", quiet=False, **options)
    counts = re.findall(r"lan(?:ge|sy|he) +cpu +(\d+) +\S+ +(\d+) on threads", result.stderr)
    assert counts == [("14", str(shared))] * 8  # the report lists eight routines


MANY_NORMS = """
import ctypes, sys
norm = ctypes.CDLL(None).dlange_
norm.restype = ctypes.c_double
n, a = ctypes.byref(ctypes.c_int(1024)), (ctypes.c_double * 1024**2)(-3, 4)
print({norm(b"1", n, n, a, n, None) for _ in range(20)})
"""


@pytest.mark.uninstrumented
def test_norms_do_without_late_threads(shim, on_machine, manual_clock, counting):
    also = [shim.build / "libblasx_report.so", manual_clock, counting]
    options = {"preload": False, "report": "on", "quiet": False, "STALL_THREADS": 1}
    result = on_machine(sys.executable, "-c", MANY_NORMS, also=also, **options)
    assert result.stdout == "{7.0}\n"
    assert re.search(r"dlange +cpu +20 +\S+ +1 on threads", result.stderr)


@pytest.mark.uninstrumented
def test_a_signal_handler_may_jump_out_of_a_norm(shim, program):
    caller = program("interrupted_norm.c", program("interrupted_norm.c", "-shared", "-DLIBRARY"))
    assert shim.run(caller).stdout == "20 calls, and then 7\n"


WIDE_NORM = """
import ctypes, sys
ctypes.CDLL(sys.argv[1])
norm = ctypes.CDLL(None).dlange_
norm.restype = ctypes.c_double
one, a = ctypes.byref(ctypes.c_int64(1)), ctypes.byref(ctypes.c_double(-3))
print(norm(b"M", one, one, a, one, None))
"""


@pytest.mark.uninstrumented
def test_a_norm_from_a_hidden_caller_with_only_an_ilp64_library(shim):
    wide = SYSTEM_LIBRARIES / "lapack64/liblapack64.so.3"
    shim.needs(wide.exists(), "liblapack64-3")
    result = shim.run(
        sys.executable, "-c", WIDE_NORM, wide, libraries=[SYSTEM_LIBRARIES / "blas64"]
    )
    assert result.stdout == "3.0\n"


SMALL_NORM = """
import ctypes, sys
norm = ctypes.CDLL(None)[sys.argv[1]]
norm.restype = ctypes.c_double
one, a = ctypes.byref(ctypes.c_int(1)), ctypes.byref(ctypes.c_double(-3))
print(*(norm(b"M", one, one, a, one, None) for _ in range(2)))
"""


@pytest.mark.uninstrumented
@pytest.mark.parametrize("leads_back", [False, True])
def test_a_norm_falls_back_on_the_systems_library(shim, program, leads_back):
    also = [program("dispatcher.c", "-shared")] if leads_back else []
    back_end = shim.build / "libblas.so"
    result = shim.run(sys.executable, "-c", SMALL_NORM, "dlange_", also=also, BACK_END=back_end)
    assert "3.0 3.0" in result.stdout


def test_a_norm_that_no_library_has(shim):
    result = shim.run(sys.executable, "-c", SMALL_NORM, "scipy_dlange_", quiet=False)
    assert result.stdout == "nan nan\n"
    assert "dlange was not done: no CPU library has it" in result.stderr
