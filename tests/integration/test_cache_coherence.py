"""Pins and resident copies are never stale."""

import shutil

import pytest
from caching import CACHES, REPEATS, runner

UNMAPPINGS = ["free", "heap_trim", "munmap", "raw_system_call", "mremap", "discarding"]
OTHER_CASES = ["sub_block_whole_realloc", "sharing_a_page", "store_then_other_views"]
OTHER_CASES += ["overwritten_by_us", "forking"]
CASES = [f"by_{way}" for way in UNMAPPINGS] + OTHER_CASES


@pytest.fixture
def run(shim, program):
    return runner(shim, program)


ALLOCATORS = ["glibc", pytest.param("jemalloc", marks=pytest.mark.uninstrumented)]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("cache", CACHES)
def test_whatever_happens_to_the_memory_the_result_is_right(run, cache, allocator):
    for case in CASES:
        result = run("memory_changes.c", case, allocator=allocator, **CACHES[cache])
        assert result.total(f"{cache}_hits") > 0, case
        assert set(result.reasons) == (
            {"mode_gpu", "forked"} if case == "forking" else {"mode_gpu"}
        )


@pytest.mark.uninstrumented
@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("way", UNMAPPINGS)
def test_lost_memory_is_an_invalidation(run, cache, way):
    result = run("memory_changes.c", f"by_{way}", **CACHES[cache])
    assert result.counts(f"{cache}_hits")[-2:] == [1, 0]
    assert result.trace[-1][f"{cache}_invalidations"] > 0


def test_a_neighbour_on_the_same_page_defeats_nothing(run):
    assert run("memory_changes.c", "sharing_a_page").counts("resident_hits")[-4:] == [1, 1, 0, 0]
    assert (
        run("memory_changes.c", "sharing_a_page", resident="off").counts("pin_hits")[-4:] == [1] * 4
    )


def test_our_own_download_invalidates_a_copy(run):
    result = run("memory_changes.c", "overwritten_by_us")
    assert result.counts("resident_hits")[11:] == [1] + [0] * 13
    assert result.counts("pin_hits")[-2] == 1


def test_a_fork_leaves_the_parents_copy_in_use_and_true(run):
    result = run("memory_changes.c", "forking")
    hits = [r.get("resident_hits", 0) for r in result.trace if r["route"] == "gpu"]
    assert hits[-3:] == [1, 1, 0]


@pytest.mark.uninstrumented
def test_cusolvers_workspace_is_never_under_the_pin_of_a_freed_matrix(run):
    result = run("solver_after_free.c", resident="off")
    assert result.counts("pin_hits")[-2] > 0
    assert result.reasons[-1] == "mode_gpu"


def test_monitoring_does_not_split_a_mapping(run):
    assert run("memory_changes.c", "growing_the_mapping").total("resident_hits") > 0


@pytest.mark.parametrize(
    ("case", "kernel", "obstacle", "pins"),
    [
        ("shared_mapping", None, "foreign_memory", False),
        ("with_io_uring", None, "foreign_dma", True),
        ("by_munmap", "denying", "watch_denied", False),
        ("by_munmap", "racy", "watch_missing", False),
        ("by_munmap", "old", "scan_missing", True),
    ],
)
def test_what_cannot_be_monitored_is_not_cached(run, case, kernel, obstacle, pins):
    result = run("memory_changes.c", case, kernel=kernel, report="stderr", quiet=False)
    assert set(result.routes) == {"gpu"}
    assert result.obstacles == {obstacle}
    assert (result.total("resident_hits"), result.total("pin_hits") > 0) == (0, pins)
    assert f"Not kept, as {obstacle}" in result.stderr


def test_doctor_says_how_to_allow_userfaultfd(shim, program):
    also = [program("other_kernel.c", "-shared")]
    options = {"OTHER_KERNEL": "denying", "CUDA_VISIBLE_DEVICES": "", "status": 1}
    assert "seccomp profile" in shim.command("doctor", also=also, **options).stdout


@pytest.mark.parametrize("cache", CACHES)
def test_the_program_may_close_our_descriptors(run, cache):
    result = run("memory_changes.c", "closing_descriptors", **CACHES[cache])
    assert result.counts(f"{cache}_hits")[11:] == [1] + [0] * 12
    assert "watch_closed" in result.obstacles


def test_a_copy_is_never_under_a_pin_that_the_program_could_write_through(shim, run):
    shim.needs_fake()
    result = run("recurring.py", "pinned_and_then_resident", FAKE_CUDA_LOG="cuda.log")
    assert result.counts("pin_hits")[REPEATS - 1] == result.counts("resident_hits")[-1] == 1


@pytest.mark.parametrize(
    ("call", "route"),
    [("dtrsv LNN 1", "gpu"), ("ztrsm LUCN 1", "gpu"), ("dtrsm LLNN 0.01", "sparse")],
)
def test_a_resident_factor_that_is_doubled_halves_the_answer(run, call, route):
    result = run("recurring.py", "doubled_in_place", *call.split(), sparse_max_density="5%")
    assert set(result.routes) == {route}
    assert result.counts("resident_hits")[-2:] == [1, 0]
    assert result.trace[-2]["bytes_up"] == result.trace[-2]["bytes_down"]


@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("extent", ["whole", "part"])
def test_the_program_may_pin_and_write_the_same_array(run, manual_clock, cache, when, extent):
    result = run("recurring.py", "program_pins", when, extent, also=[manual_clock], **CACHES[cache])
    assert set(result.routes) == {"gpu"}
    # Where the program pinned first, only its own pin of the whole array can be used.
    is_kept = when == "after" or (cache, extent) == ("pin", "whole")
    assert result.counts(f"{cache}_hits")[REPEATS - 1] == is_kept
    assert result.counts("resident_hits")[-REPEATS:] == [0] * REPEATS
    assert result.counts("pin_hits")[-1] == (extent == "whole")


@pytest.mark.parametrize("kind", ["runtime", "device_code", "driver_user"])
def test_pins_go_when_another_client_is_loaded(shim, run, program, manual_clock, kind):
    driver = ["-Wl,--no-as-needed", shim.build / "fake_cuda/libcuda.so.1"]
    shim.needs(kind != "driver_user" or driver[1].exists(), "the fake CUDA")
    library = {
        "runtime": lambda: shutil.copy(
            program("wrong_blas.c", "-shared"), shim.scratch / "libcudart.so.13"
        ),
        "device_code": lambda: program("device_code.c", "-shared"),
        "driver_user": lambda: program("wrong_blas.c", "-shared", *driver),
    }[kind]()
    log = None if shim.on_gpu else "cuda.log"
    result = run(
        "recurring.py", "a_client_is_loaded", library, also=[manual_clock], FAKE_CUDA_LOG=log
    )
    assert result.counts("pin_hits")[REPEATS - 1 :] == [1] + [0] * REPEATS
    assert result.obstacles == {"other_cuda"}


def stress_steps(shim):
    return 100_000 if shim.on_gpu else 2500 if shim.sanitizer_runtime else 6000


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.threads
def test_stress(shim, run, cache, allocator):
    steps = stress_steps(shim)
    result = run("stress.c", 1, steps, allocator=allocator, **CACHES[cache])
    assert set(result.routes) == {"gpu"}
    for kept in {cache, "pin"}:
        assert result.total(f"{kept}_hits") > steps / 100
        assert result.total(f"{kept}_invalidations") > 0


@pytest.mark.threads
def test_stress_with_concurrent_calls(shim, run):
    options = {"gpus": 0, "FAKE_CUDA_MEMORY": "16G", **CACHES["resident"]}
    result = run("stress.c", 3, stress_steps(shim), 8, **options)
    assert set(result.routes) == {"gpu"}
    assert result.total("concurrent") > 0
    assert result.total("resident_hits") > 0


@pytest.mark.uninstrumented
@pytest.mark.parametrize(("kernel", "cache"), [("blind", "resident"), ("mute", "pin")])
def test_stress_fails_without_invalidation(shim, run, kernel, cache):
    result = run("stress.c", 1, 100_000, kernel=kernel, status=1, quiet=False, **CACHES[cache])
    assert "not so: a product is right" in result.stderr


@pytest.mark.uninstrumented
@pytest.mark.parametrize("kernel", ["denying", "old"])
def test_every_case_and_the_stress_on_a_restricted_kernel(shim, run, kernel):
    results = [run("memory_changes.c", case, kernel=kernel) for case in CASES]
    results.append(run("stress.c", 2, stress_steps(shim) // 2, kernel=kernel))
    for result in results:
        assert set(result.reasons) <= {"mode_gpu", "forked"}
        assert (result.total("resident_hits"), result.total("pin_hits") > 0) == (0, kernel == "old")
