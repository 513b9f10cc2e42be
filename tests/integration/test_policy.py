"""Default settings, in programs that have to find out what is faster."""

import itertools
import shutil

import pytest

LONG_PROGRAM = [140] * 70


@pytest.fixture
def on_slow_cpu(program):
    return program("product.c", program("slow_blas.c", "-shared"))


def stages(result):
    return [reason for reason, _ in itertools.groupby(result.reasons)]


def test_a_short_program_never_starts_cuda(shim, on_slow_cpu):
    result = shim.run(on_slow_cpu, *[140] * 5, FAKE_CUDA_LOG="cuda.log")
    assert stages(result) == ["cpu_faster", "start_up"]
    assert not result.cuda_calls


@pytest.mark.uninstrumented
def test_a_long_program_starts_cuda_in_the_background(shim, on_slow_cpu):
    result = shim.run(on_slow_cpu, *LONG_PROGRAM * (4 if shim.on_gpu else 1))
    assert stages(result)[:3] == ["cpu_faster", "start_up", "large"]
    assert sum(record.get("background_seconds", 0) for record in result.trace) > 0
    assert shim.on_gpu or not any("start_up_seconds" in record for record in result.trace[:30])


def test_a_long_program_with_no_gpu_learns_that_silently(shim, on_slow_cpu):
    result = shim.run(on_slow_cpu, *LONG_PROGRAM[:45], CUDA_VISIBLE_DEVICES="")
    assert stages(result) == ["cpu_faster", "start_up", "no_gpu"]


@pytest.mark.uninstrumented
def test_a_fork_waits_for_a_library_that_is_loading_in_the_background(shim, program):
    shutil.copy(program("slow_driver.c", "-shared"), shim.scratch / "libcuda.so.1")
    forker = program("process_life.c", program("slow_blas.c", "-shared"))
    result = shim.run(forker, "fork_between_slow_calls", libraries=[shim.scratch])
    assert result.reasons[-1] == "no_gpu"


@pytest.mark.uninstrumented
def test_a_constructor_does_not_wait_long_for_a_start_up_that_it_blocks(shim, program):
    plugin = program(
        "plugin.c", "-shared", "-DAT_LOAD", "-DSLOW_CALLS=33", program("slow_blas.c", "-shared")
    )
    result = shim.run(program("plugin_host.c", "-ldl"), plugin)
    assert [record["reason"] for record in result.trace if record["n"] == 500] == ["start_up"]


def test_a_call_that_would_outlast_start_up_waits_for_it(shim, on_slow_cpu):
    result = shim.run(on_slow_cpu, 128, 500)
    assert result.routes == ["cpu", "gpu"]
    assert result.trace[1]["start_up_seconds"] > 0


def test_a_gpu_that_proves_slow_loses_its_calls(shim, program):
    """A forced sgemm starts CUDA."""
    shim.needs_fake()
    cases = ["sgemm:NN:2:2:2:0"] + ["dgemm:NN:128:128:128:0"] * 7
    slow_cpu = program("slow_blas.c", "-shared")
    options = {
        "sgemm_mode": "gpu",
        "LD_PRELOAD": f"{shim.sanitizer_runtime} {shim.build}/libblas.so {slow_cpu}",
        "FAKE_CUDA_SLOW_DEVICE": 0,
    }
    result = shim.client("calls.py", *cases, **options)
    assert result.routes[1:] == ["cpu", "gpu", "gpu", "cpu", "cpu", "cpu", "cpu"]


@pytest.mark.uninstrumented
def test_reproducible_results_repeat_bit_for_bit(shim):
    options = {"reproducible": "on", "gpus": "0,0", "tile": 128}
    first, second = (
        shim.client("numpy_and_scipy.py", "repeatable", FAKE_CUDA_SEED=seed, min_size=9, **options)
        for seed in (1, 2)
    )
    assert first.stdout == second.stdout
    assert "," not in first.stdout
    assert len({tuple(shares) for shares in first.field("shares") + second.field("shares")}) == 1


def test_reproducible_routes_ignore_timings(shim, on_slow_cpu):
    assert shim.run(on_slow_cpu, *[140] * 5, reproducible="on").reasons == ["cpu_faster"] * 5
