"""The calling thread and its process find nothing changed."""

import json
import shutil
import signal

import pytest


def test_errno_and_the_floating_point_environment_are_kept(shim, program):
    result = shim.run(program("thread_state.c"), min_size=20, tile=16)
    assert result.reasons == ["small"] * 2 + ["large"] * 3 + ["rounding_mode"] * 3 + ["large"]
    assert result.routes == ["cpu"] * 2 + ["gpu"] * 3 + ["cpu"] * 3 + ["gpu"]


def test_threads_take_turns(shim, program):
    result = shim.run(program("process_life.c"), "threads", mode="gpu", threads=3)
    assert result.routes == ["gpu"] * 12


def test_a_forked_child_stays_on_the_cpu(shim, program):
    result = shim.run(program("process_life.c"), "fork", mode="gpu", OPENBLAS_NUM_THREADS=1)
    assert result.reasons == ["mode_gpu", "forked", "mode_gpu"]
    assert result.routes == ["gpu", "cpu", "gpu"]


def test_staging_threads_are_made_once_sleep_and_take_no_signals(shim):
    result = shim.client("idle_threads.py", mode="gpu", threads=3)
    assert result.routes == ["gpu"] * 2
    first, second, later = json.loads(result.stdout)
    assert len(first) == 3
    assert [thread["Pid"] for thread in first] == [thread["Pid"] for thread in second]
    assert later == second
    for thread in later:
        assert thread["State"].startswith("S")
        blocked = int(thread["SigBlk"], 16)
        assert blocked >> (signal.SIGINT - 1) & 1
        assert not blocked >> (signal.SIGSEGV - 1) & 1


def test_cuda_resources_are_made_once(shim, product):
    shim.needs_fake()

    def made(*sizes):
        result = shim.run(product, *sizes, mode="gpu", tile=16, FAKE_CUDA_LOG="cuda.log")
        assert set(result.routes) == {"gpu"}
        kinds = ("Init", "Create", "Alloc", "Register", "Free")
        return {name: n for name, n in result.cuda_calls.items() if any(k in name for k in kinds)}

    once = made(64)
    assert once["cuCtxCreate_v2"] == once["cuMemAlloc_v2"] == once["cuMemHostRegister_v2"] == 1
    assert made(64, 64, 30, 64) == once


@pytest.mark.parametrize("variable", ["FAKE_CUDA_FAIL_AT", "FAKE_CUDA_FAIL_ONCE"])
@pytest.mark.parametrize(
    ("routine", "letters"), [("dgemm", "NT"), ("dtrsm", "LLNN"), ("ztrsm", "RLNU")]
)
def test_a_fault_in_any_cuda_call_leaves_the_result_right(shim, variable, routine, letters):
    shim.needs_fake()
    options = {"mode": "gpu", "tile": 4, "threads": 1, "quiet": False, "OPENBLAS_NUM_THREADS": 1}
    result = shim.client(
        "fault_sweep.py", variable, routine, letters, FAKE_CUDA_LOG="cuda.log", **options
    )
    assert result.routes[-2] == "gpu"
    finished_by_cpu = [r for r in result.trace if r["route"] == "cpu" and r["gpus"]]
    assert {record["reason"] for record in finished_by_cpu} == {"gpu_failed"}
    assert all(line.startswith("blasx: ") for line in result.stderr.splitlines())


def test_a_dead_gpu_is_named_once_and_dropped(shim, product):
    shim.needs_fake()
    fake = {"FAKE_CUDA_DEVICES": 3, "FAKE_CUDA_FAIL_DEVICE": 1, "FAKE_CUDA_FAIL_AT": 100}
    result = shim.run(product, 90, 90, mode="gpu", tile=8, quiet=False, **fake)
    assert result.reasons == ["gpu_failed", "mode_gpu"]
    assert result.trace[1]["gpus"] == [0, 2]
    assert "GPU 1: " in result.only_warning()


def test_too_little_device_memory_means_the_cpu(shim, product):
    result = shim.run(product, 30, mode="gpu", device_memory=100, gpus=0, quiet=False)
    assert result.reasons == ["no_memory"]
    assert "too little device memory" in result.only_warning()


def test_exit_waits_for_another_threads_call(shim, program):
    shim.needs_fake()
    options = {"mode": "gpu", "tile": 4, "FAKE_CUDA_LOG": "cuda.log"}
    assert shim.run(program("process_life.c"), "exit", **options).routes == ["gpu"]


@pytest.mark.parametrize(("settings", "reason"), [({}, "program_cuda"), ({"min_size": 9}, "large")])
def test_a_program_with_its_own_cuda_gets_to_start_it(shim, program, settings, reason):
    runtime = shutil.copy(program("talking_blas.c", "-shared"), shim.scratch / "libcudart.so.13")
    result = shim.client(
        "numpy_and_scipy.py", "before_and_after_starting_cuda", runtime, **settings
    )
    assert result.reasons == [reason, "large"]
    assert result.routes[1] == "gpu"
