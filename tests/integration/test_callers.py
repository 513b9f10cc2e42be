"""Many threads that want the GPU at once."""

import functools
from collections import Counter

import pytest
from harness import REFERENCE_BLAS, on_cpus

THREADS = 8
CARD = {"gpus": 0, "FAKE_CUDA_MEMORY": "16G", "FAKE_CUDA_HANDLE_MEMORY": "32M"}


@pytest.fixture
def run(shim, program):
    return functools.partial(shim.run, program("callers.c"), OPENBLAS_NUM_THREADS=1, **CARD)


def overlaps(result):
    """Counts the kernels that were launched before another thread's call had left its context."""
    running, count = set(), 0
    for call in result.cuda_log:
        if call.name == "cuCtxSetCurrent":
            running.discard(call.thread)
        elif call.name.startswith("cublasDgemm"):
            running.add(call.thread)
            count += len(running) > 1
    return count


@pytest.mark.threads
def test_calls_overlap(shim, run):
    rounds = 40
    result = run("at_once", rounds, mode="gpu", FAKE_CUDA_LOG="cuda.log")
    assert result.routes == ["gpu"] * THREADS * rounds
    assert result.total("concurrent") > rounds
    assert shim.on_gpu or overlaps(result) > 0


@pytest.mark.uninstrumented
def test_operands_that_are_larger_than_a_slot(shim, run):
    result = run("at_once", 50 if shim.on_gpu else 1, 600, mode="gpu")
    assert set(result.routes) == {"gpu"}
    assert result.total("concurrent") > 0


@pytest.mark.uninstrumented
def test_threads_that_arrive_while_cuda_loads_count_as_waiting(shim, run):
    shim.needs_fake()
    result = run("at_once", 1, mode="gpu", FAKE_CUDA_INIT_SECONDS=1)
    assert sum(seconds > 0.1 for seconds in result.counts("wait_seconds")) >= THREADS / 2


@pytest.mark.threads
def test_concurrent_calls_use_pins_that_other_threads_invalidate(run):
    result = run("on_recurring_buffers", 26, mode="gpu", FAKE_CUDA_TRUE_PINS=1)
    assert set(result.routes) == {"gpu"}
    assert any(r.get("concurrent") and r["bytes_direct"] for r in result.trace)
    assert result.total("pin_invalidations") > 0


@pytest.mark.uninstrumented
def test_a_stale_pin_that_a_paused_call_holds_is_released_after_it(shim, run):
    shim.needs_fake()
    rounds = 8
    # With small handles, there is room for a channel for every thread.
    fake = {"FAKE_CUDA_TRUE_PINS": 1, "FAKE_CUDA_HANDLE_MEMORY": "1M"}
    result = run("discard_under_a_paused_call", rounds, mode="gpu", **fake)
    tall = [record for record in result.trace if record["m"] > 1000]
    meanwhile, paused, after = tall[rounds : 2 * rounds], tall[2 * rounds], tall[-1]
    assert paused["concurrent"] and paused["bytes_direct"] > 0
    assert [(r["route"], r["bytes_direct"]) for r in meanwhile] == [("gpu", 0)] * rounds
    assert after["bytes_direct"] > 0


@pytest.mark.parametrize(
    "setting",
    [{"reproducible": "on"}, {"precision": "emulated"}, {"FAKE_CUDA_EXCLUSIVE": "lock"}],
    ids=lambda setting: next(iter(setting)),
)
def test_calls_take_turns_where_they_must(shim, run, setting):
    shim.needs_fake()
    result = run("at_once", 10, mode="gpu", FAKE_CUDA_LOG="cuda.log", **setting)
    assert result.routes == ["gpu"] * THREADS * 10
    assert result.total("concurrent") == 0
    assert overlaps(result) == 0


@pytest.mark.uninstrumented
def test_reproducible_routes_do_not_depend_on_a_slow_start(shim, run):
    shim.needs_fake()
    with on_cpus(1):
        result = run("at_once", 1, 400, reproducible="on", FAKE_CUDA_INIT_SECONDS=3)
    assert result.routes == ["gpu"] * THREADS


@pytest.mark.parametrize("cap", ["512K", "64M"])
def test_channels_stay_within_device_memory(run, cap):
    result = run("at_once", 10, mode="gpu", device_memory=cap)
    assert result.routes == ["gpu"] * THREADS * 10
    assert result.total("concurrent") == 0


@pytest.mark.uninstrumented
def test_idle_channels_give_their_memory_back(shim, run, manual_clock):
    shim.needs_fake()
    result = run("then_idle", 20, mode="gpu", also=[manual_clock], FAKE_CUDA_LOG="cuda.log")
    assert result.total("concurrent") > 0
    assert result.cuda_calls["cuMemFree_v2"] == result.cuda_calls["cuMemAlloc_v2"]


@pytest.mark.uninstrumented
def test_handles_leave_room_for_the_channels_buffers(shim, run, manual_clock):
    shim.needs_fake()
    rounds = 20
    options = {"mode": "gpu", "also": [manual_clock], "FAKE_CUDA_MEMORY": "8G"}
    result = run("before_and_after_idling", rounds, **options)
    assert any(result.counts("concurrent")[THREADS * rounds :])


@pytest.mark.uninstrumented
def test_channels_that_are_large_together_give_their_memory_back_soon(shim, run, manual_clock):
    """One large call's buffer is under 1/64 of the card, and two are over it."""
    shim.needs_fake()
    options = {"mode": "gpu", "also": [manual_clock], "FAKE_CUDA_LOG": "cuda.log"}
    card = {"FAKE_CUDA_MEMORY": "5G", "FAKE_CUDA_HANDLE_MEMORY": 0}
    result = run("large_then_a_pause", 20, **options, **card)
    assert any(result.counts("concurrent")[-THREADS:])
    assert result.cuda_calls["cuMemFree_v2"] == result.cuda_calls["cuMemAlloc_v2"]


@pytest.mark.uninstrumented
def test_busy_channels_keep_their_buffers_beside_the_programs_cuda(
    shim, run, runtime, manual_clock
):
    shim.needs_fake()
    options = {"mode": "gpu", "also": [manual_clock], "FAKE_CUDA_LOG": "cuda.log"}
    result = run("large_in_rounds", 5, 0, runtime, FAKE_CUDA_HANDLE_MEMORY=0, **options)
    assert result.total("concurrent") > THREADS
    assert result.cuda_calls["cuMemFree_v2"] == 0


@pytest.mark.uninstrumented
def test_calls_take_turns_beside_a_lone_channel(shim, run, slow_cpu):
    """The card has room for one channel, and the CPU is so slow that any wait is better."""
    shim.needs_fake()
    options = {"also": slow_cpu, "sgemm_mode": "gpu", "sgemm_trace": "off", "DGEMM_SECONDS": 100}
    result = run("once_the_cpu_is_timed", 10, 128, FAKE_CUDA_MEMORY="4800M", **options)
    assert result.total("concurrent") > 0
    assert result.routes == ["cpu"] + ["gpu"] * THREADS * 10


@pytest.mark.threads
@pytest.mark.parametrize("variable", ["FAKE_CUDA_FAIL_ONCE", "FAKE_CUDA_FAIL_AT"])
def test_a_fault_anywhere_leaves_every_result_right(shim, run, variable):
    """The program checks each result. Threads vary the order, so the positions are a sample."""
    shim.needs_fake()
    options = {"mode": "gpu", "quiet": False}
    calls = len(run("at_once", 6, FAKE_CUDA_LOG="cuda.log", **options).cuda_log)
    failed = Counter()
    for position in range(1, calls, calls // (20 if shim.sanitizer_runtime else 80)):
        result = run("at_once", 6, **options, **{variable: position})
        assert len(result.trace) == THREADS * 6
        failed.update(r.get("concurrent", 0) for r in result.trace if r["reason"] == "gpu_failed")
    assert failed[1] > 0


@pytest.mark.uninstrumented
def test_exit_waits_for_concurrent_calls(shim, program):
    """The fake aborts if it is called after its own exit handler. A channel has two handles.

    OpenBLAS would crash under these threads at exit, even without blasx.
    """
    shim.needs_fake()
    command = program("callers.c", REFERENCE_BLAS / "libblas.so.3"), "exit_meanwhile", 10**9
    options = {"mode": "gpu", "trace": "off", "FAKE_CUDA_LOG": "cuda.log", **CARD}
    results = [shim.run(*command, libraries=[REFERENCE_BLAS], **options) for _ in range(8)]
    assert max(result.cuda_calls["cublasCreate_v2"] for result in results) > 2


@pytest.mark.uninstrumented
def test_a_fork_beside_concurrent_calls(run):
    result = run("fork_meanwhile", 100, mode="gpu")
    assert Counter(result.reasons) == {"mode_gpu": THREADS * 100 + 1, "forked": 20}
    assert result.total("concurrent") > 0


@pytest.mark.uninstrumented
def test_nobody_waits_longer_than_the_cpu_would_take(shim, run, slow_cpu):
    shim.needs_fake()
    result = run("beside_a_long_call", also=slow_cpu, sgemm_mode="gpu", sgemm_trace="off")
    assert result.reasons == ["cpu_faster", "gpu_busy", "large"]


@pytest.mark.uninstrumented
def test_waiting_is_not_learnt_as_the_gpus_slowness(shim, run, slow_cpu):
    shim.needs_fake()
    result = run("after_long_waits", also=slow_cpu, sgemm_mode="gpu", sgemm_trace="off")
    assert result.routes == ["cpu"] + ["gpu"] * 3
    assert result.total("wait_seconds") > 299
    assert result.trace[-1]["gpu_seconds"] < 1
