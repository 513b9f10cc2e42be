"""Pins and resident copies are used, and are never stale."""

import shutil

import pytest
from harness import SYSTEM_LIBRARIES

JEMALLOC = SYSTEM_LIBRARIES / "libjemalloc.so.2"
REPEATS = 7
CACHES = {"resident": {}, "pin": {"resident": "off"}}
WAYS_TO_LOSE = ["free", "heap_trim", "munmap", "raw_system_call", "mremap", "discarding"]
OTHER_CASES = ["sub_block_whole_realloc", "sharing_a_page", "store_then_other_views"]
OTHER_CASES += ["overwritten_by_us", "forking"]
CASES = [f"by_{way}" for way in WAYS_TO_LOSE] + OTHER_CASES


@pytest.fixture
def run(shim, program):
    """With true pins, the fake moves stale bytes and writes unseen, as a GPU does."""

    def run_program(*arguments, kernel=None, allocator="glibc", **settings):
        also = [program("other_kernel.c", "-shared")] if kernel else []
        if allocator == "jemalloc":
            shim.needs(JEMALLOC.exists(), "libjemalloc2")
            also.append(JEMALLOC)
        options = {"mode": "gpu", "FAKE_CUDA_TRUE_PINS": 1, "OPENBLAS_NUM_THREADS": 1}
        options |= {"OTHER_KERNEL": kernel, "MALLOC_CONF": "dirty_decay_ms:0", **settings}
        if arguments[0].endswith(".py"):
            return shim.client(*arguments, also=also, **options)
        return shim.run(program(arguments[0]), *arguments[1:], also=also, **options)

    return run_program


def last_of_each(result, counter, repeats=REPEATS):
    return result.counts(counter)[repeats - 1 :: repeats]


ALLOCATORS = ["glibc", pytest.param("jemalloc", marks=pytest.mark.uninstrumented)]


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("cache", CACHES)
def test_whatever_happens_to_the_memory_the_result_is_right(run, cache, allocator):
    for case in CASES:
        result = run("kept_memory.c", case, allocator=allocator, **CACHES[cache])
        assert result.total(f"{cache}_hits") > 0, case
        assert set(result.reasons) == (
            {"mode_gpu", "forked"} if case == "forking" else {"mode_gpu"}
        )


@pytest.mark.uninstrumented
@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("way", WAYS_TO_LOSE)
def test_lost_memory_is_an_invalidation(run, cache, way):
    result = run("kept_memory.c", f"by_{way}", **CACHES[cache])
    assert result.counts(f"{cache}_hits")[-2:] == [1, 0]
    assert result.trace[-1][f"{cache}_invalidations"] > 0


def test_a_neighbour_on_the_same_page_defeats_nothing(run):
    assert run("kept_memory.c", "sharing_a_page").counts("resident_hits")[-4:] == [1, 1, 0, 0]
    assert run("kept_memory.c", "sharing_a_page", resident="off").counts("pin_hits")[-4:] == [1] * 4


def test_our_own_download_invalidates_a_copy(run):
    result = run("kept_memory.c", "overwritten_by_us")
    assert result.counts("resident_hits")[11:] == [1] + [0] * 13
    assert result.counts("pin_hits")[-2] == 1


def test_a_fork_leaves_the_parents_copy_in_use_and_true(run):
    result = run("kept_memory.c", "forking")
    hits = [r.get("resident_hits", 0) for r in result.trace if r["route"] == "gpu"]
    assert hits[-3:] == [1, 1, 0]


@pytest.mark.uninstrumented
def test_large_pins_are_dropped_before_a_fork_can_copy_them(run):
    result = run("recurring.py", "fork_with_much_pinned", resident="off", FAKE_CUDA_TRUE_PINS=0)
    assert result.counts("pin_hits")[-2:] == [1, 0]


def test_an_operand_that_keeps_changing_is_left_alone(run):
    result = run("kept_memory.c", "always_changing", pin="off")
    assert result.total("resident_hits") == 0
    assert result.total("resident_misses") <= 6


def test_copies_that_do_not_pay_soon_stop_being_made(run):
    assert 1 <= run("kept_memory.c", "many_brief_matrices").total("resident_misses") <= 3


@pytest.mark.uninstrumented
@pytest.mark.parametrize("kind", ["unchanged", "rewritten"])
def test_by_default_gemv_waits_for_its_matrix_to_earn_a_place(run, kind):
    options = {"mode": None, "sgemm_mode": "gpu", "FAKE_CUDA_TRUE_PINS": 0}
    products = run("recurring.py", "with_default_settings", kind, **options).trace[1:]
    assert [record["route"] for record in products[:3]] == ["cpu"] * 3
    assert products[2]["reason"] == "not_resident"
    on_gpu = [record for record in products if record["route"] == "gpu"]
    if kind == "rewritten":
        assert not on_gpu
    else:
        assert (on_gpu[0]["resident_misses"], on_gpu[1]["resident_hits"]) == (1, 1)
        assert on_gpu[1]["bytes_up"] == 8 * 2000


def test_watching_does_not_split_a_mapping(run):
    assert run("kept_memory.c", "growing_the_mapping").total("resident_hits") > 0


@pytest.mark.parametrize(
    ("case", "kernel", "obstacle", "pins"),
    [
        ("shared_mapping", None, "foreign_memory", False),
        ("with_io_uring", None, "foreign_dma", True),
        ("by_munmap", "denying", "watch_denied", False),
        ("by_munmap", "old", "scan_missing", True),
    ],
)
def test_what_cannot_be_vouched_for_is_not_kept(run, case, kernel, obstacle, pins):
    result = run("kept_memory.c", case, kernel=kernel, report="stderr", quiet=False)
    assert set(result.routes) == {"gpu"}
    assert result.obstacles == {obstacle}
    assert (result.total("resident_hits"), result.total("pin_hits") > 0) == (0, pins)
    assert f"Not kept, as {obstacle}" in result.stderr


def test_doctor_says_how_to_allow_the_watch(shim, program):
    also = [program("other_kernel.c", "-shared")]
    options = {"OTHER_KERNEL": "denying", "CUDA_VISIBLE_DEVICES": "", "status": 1}
    assert "seccomp profile" in shim.command("doctor", also=also, **options).stdout


@pytest.mark.parametrize("cache", CACHES)
def test_the_program_may_close_our_descriptors(run, cache):
    result = run("kept_memory.c", "closing_descriptors", **CACHES[cache])
    assert result.counts(f"{cache}_hits")[11:] == [1] + [0] * 12
    assert "watch_closed" in result.obstacles


def test_with_both_off_nothing_is_kept(run):
    result = run("kept_memory.c", "by_munmap", pin="no", resident="off", kernel="denying")
    assert not {key for record in result.trace for key in record if key.endswith("_hits")}
    assert not result.obstacles


@pytest.mark.parametrize(
    ("cache", "release"), [("resident", "cuMemFree_v2"), ("pin", "cuMemHostUnregister")]
)
def test_freed_memory_is_let_go_without_another_call(shim, run, cache, release):
    shim.needs_fake()
    run("kept_memory.c", "freeing_then_idling", FAKE_CUDA_LOG="cuda.log", **CACHES[cache])
    calls = (shim.scratch / "cuda.log").read_text().split()[::2]
    assert release in calls[len(calls) - calls[::-1].index("cuEventQuery") :]


@pytest.mark.parametrize("cache", CACHES)
def test_idle_release(shim, run, cache):
    result = run(
        "kept_memory.c", "idling", idle_release="150ms", FAKE_CUDA_LOG="cuda.log", **CACHES[cache]
    )
    hits = result.counts(f"{cache}_hits")
    assert (hits[11], hits[12], hits[-1]) == (1, 0, 1)
    assert result.total(f"{cache}_invalidations") == 0
    assert shim.on_gpu or result.cuda_calls["cuCtxCreate_v2"] == 1
    assert shim.on_gpu or result.cuda_calls["cuMemFree_v2"] > 0


def test_pins_keep_within_a_quarter_of_the_memory(shim, program):
    """A quarter of this limit holds two of the eight matrices."""
    shim.needs_fake()
    script = f"ulimit -m 2400; exec {program('kept_memory.c')} many_matrices"
    result = shim.run("bash", "-c", script, mode="gpu", resident="off", FAKE_CUDA_LOG="cuda.log")
    assert last_of_each(result, "pin_hits", 12) == [1] * 8
    assert result.cuda_calls["cuMemHostUnregister"] == 6


def test_older_copies_make_way_for_newer(run):
    result = run("kept_memory.c", "many_matrices", device_memory="1M")
    assert last_of_each(result, "resident_hits", 12) == [1] * 8


@pytest.mark.parametrize("limit", [{"device_memory": "1M"}, {"FAKE_CUDA_MEMORY": "1300K"}])
def test_a_copy_makes_way_for_a_call(shim, run, limit):
    if "FAKE_CUDA_MEMORY" in limit:
        shim.needs_fake()
    result = run("recurring.py", "a_large_call_needs_the_room", gpus=0, **limit)
    assert set(result.routes) == {"gpu"}
    assert result.counts("resident_hits")[-3:] == [1, 0, 0]


def test_every_routine_that_can_have_a_resident_matrix(run):
    result = run("recurring.py", "every_resident_routine", FAKE_CUDA_TRUE_PINS=0)
    assert last_of_each(result, "resident_hits") == [1] * 64


@pytest.mark.parametrize("settings", [{"tile": 128}, {"tile": 64, "gpus": "0,0"}])
def test_every_routine_on_pinned_operands(run, settings):
    result = run("recurring.py", "every_pinned_routine", resident="off", **settings)
    assert all(last_of_each(result, "pin_hits", 5))
    assert set(result.routes) == {"gpu"}


def test_a_matrix_is_split_if_need_be(run):
    result = run("recurring.py", "too_large_for_one_gpu", gpus="0,0,0,0", device_memory="340K")
    assert last_of_each(result, "resident_hits") == [1] * 4
    assert last_of_each(result, "gpus") == [[0, 0, 0]] * 4


@pytest.mark.parametrize("other", ["dsymv:L", "dtrsv:UNN"])
def test_a_split_copy_serves_only_general_products(run, other):
    calls = ["dgemv:N"] * REPEATS + [other]
    result = run("recurring.py", "shared_by", *calls, gpus="0,0,0", device_memory="340K")
    assert result.counts("resident_hits")[-2:] == [1, 0]


def test_one_copy_serves_both_factors_of_an_lu(run):
    result = run("recurring.py", "shared_by", *["dtrsv:LNU", "dtrsv:UNN"] * REPEATS, "dgemv:T")
    assert result.counts("resident_hits")[-3:] == [1] * 3
    assert result.total("resident_misses") == 1


def test_a_copy_is_never_under_a_pin_that_the_program_could_write_through(shim, run):
    shim.needs_fake()
    result = run("recurring.py", "pinned_and_then_resident", FAKE_CUDA_LOG="cuda.log")
    assert result.counts("pin_hits")[REPEATS - 1] == result.counts("resident_hits")[-1] == 1


def test_with_no_gpu_nothing_is_watched_and_the_trace_says_why(run):
    options = {"mode": None, "sgemm_mode": "gpu", "quiet": False, "CUDA_VISIBLE_DEVICES": ""}
    result = run("recurring.py", "with_default_settings", "unchanged", kernel="denying", **options)
    assert result.reasons[-1] == "no_gpu"
    assert not result.obstacles


@pytest.mark.uninstrumented
def test_the_better_input_takes_over_once_it_settles(run):
    result = run("recurring.py", "the_larger_input_settles_later", gpus=0, FAKE_CUDA_TRUE_PINS=0)
    assert (result.trace[11]["bytes_up"], result.trace[-1]["bytes_up"]) == (4_000_000, 800_000)


def test_a_very_tall_matrix(run):
    assert last_of_each(run("recurring.py", "tall"), "resident_hits") == [1, 1]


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
def test_the_program_may_pin_and_write_the_same_array(run, cache, when, extent):
    result = run("recurring.py", "program_pins", when, extent, **CACHES[cache])
    assert set(result.routes) == {"gpu"}
    assert (result.counts(f"{cache}_hits")[REPEATS - 1] == 1) >= (when == "after")
    assert result.counts("resident_hits")[-REPEATS:] == [0] * REPEATS
    assert result.counts("pin_hits")[-1] == (extent == "whole")


@pytest.mark.parametrize("kind", ["runtime", "device_code", "driver_user"])
def test_pins_go_when_another_client_is_loaded(shim, run, program, kind):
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
    result = run("recurring.py", "a_client_is_loaded", library, FAKE_CUDA_LOG=log)
    assert result.counts("pin_hits")[REPEATS - 1 :] == [1] + [0] * REPEATS
    assert result.obstacles == {"other_cuda"}


def stress_steps(shim):
    return 100_000 if shim.on_gpu else 2500 if shim.sanitizer_runtime else 6000


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("cache", CACHES)
def test_stress(shim, run, cache, allocator):
    """Beside resident copies, a short run loses few pins, and by the threads' luck none."""
    steps, unexercised = stress_steps(shim), {cache, "pin"}
    for seed in range(1, 6):
        result = run("stress.c", seed, steps, allocator=allocator, **CACHES[cache])
        assert set(result.routes) == {"gpu"}
        for kept in {cache, "pin"}:
            assert result.total(f"{kept}_hits") > steps / 100
        unexercised = {kept for kept in unexercised if not result.total(f"{kept}_invalidations")}
        if not unexercised:
            break
    assert not unexercised


@pytest.mark.uninstrumented
@pytest.mark.parametrize(("kernel", "cache"), [("blind", "resident"), ("mute", "pin")])
def test_stress_fails_without_invalidation(shim, run, kernel, cache):
    result = run("stress.c", 1, 100_000, kernel=kernel, status=1, quiet=False, **CACHES[cache])
    assert "not so: a product is right" in result.stderr


@pytest.mark.uninstrumented
@pytest.mark.parametrize("kernel", ["denying", "old"])
def test_every_case_and_the_stress_on_a_lesser_kernel(shim, run, kernel):
    results = [run("kept_memory.c", case, kernel=kernel) for case in CASES]
    results.append(run("stress.c", 2, stress_steps(shim) // 2, kernel=kernel))
    for result in results:
        assert set(result.reasons) <= {"mode_gpu", "forked"}
        assert (result.total("resident_hits"), result.total("pin_hits") > 0) == (0, kernel == "old")
