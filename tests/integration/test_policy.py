"""The routes that the default settings choose, on the manual clock.

There a dgemm takes the CPU a tenth of a second, and a GPU almost no time unless it is slowed.
"""

import itertools
import shutil

import pytest
from harness import BLAS_ON_CPU, on_cpus

# The first call shows that the CPU is slow. CUDA starts once later ones would save 0.2 s.
CALLS_BEFORE_START_UP = 3


def stages(result):
    reasons = (reason for reason in result.reasons if reason != "workspace_query")
    return [reason for reason, _ in itertools.groupby(reasons)]


def test_a_program_that_would_gain_little_never_starts_cuda(shim, product, slow_cpu):
    sizes = [140] * CALLS_BEFORE_START_UP
    result = shim.run(product, *sizes, also=slow_cpu, FAKE_CUDA_LOG="cuda.log")
    assert stages(result) == ["cpu_faster", "start_up"]
    assert not result.cuda_calls


def test_a_small_solver_is_considered_if_it_takes_milliseconds(shim):
    def is_small(routine):
        return "small" in shim.command("explain", routine, 120).stdout

    assert [is_small(name) for name in ("zgesdd", "dgetrf", "zgemm")] == [False, True, True]


@pytest.mark.uninstrumented
def test_cuda_starts_in_the_background_once_it_would_gain(shim, slow_cpu):
    result = shim.client("until_started.py", "dgemm", also=slow_cpu)
    assert stages(result) == ["cpu_faster", "start_up", "large"]
    assert result.routes.index("gpu") > CALLS_BEFORE_START_UP
    assert result.total("background_seconds") > 0
    assert shim.on_gpu or result.total("start_up_seconds") == 0


@pytest.mark.uninstrumented
def test_cusolver_starts_in_the_background(shim, slow_cpu):
    inner_calls = BLAS_ON_CPU | {"ormqr_mode": "cpu", "ormqr_trace": "off"}
    with on_cpus(1):
        result = shim.client("until_started.py", "dsyevd", also=slow_cpu, **inner_calls)
    assert stages(result) == ["start_up", "large"]
    assert result.routes[-1] == "gpu"
    assert result.trace[-1]["background_seconds"] > 0
    assert "start_up_seconds" not in result.trace[-1]


@pytest.mark.threads
def test_a_program_with_no_gpu_learns_that_silently(shim, slow_cpu):
    result = shim.client("until_started.py", "dgemm", also=slow_cpu, CUDA_VISIBLE_DEVICES="")
    assert stages(result) == ["cpu_faster", "start_up", "no_gpu"]


@pytest.mark.uninstrumented
def test_a_fork_waits_for_a_library_that_is_loading_in_the_background(shim, program, slow_cpu):
    shutil.copy(program("slow_driver.c", "-shared"), shim.scratch / "libcuda.so.1")
    command = program("process_life.c"), "fork_while_the_driver_loads", CALLS_BEFORE_START_UP + 1
    result = shim.run(*command, also=slow_cpu, libraries=[shim.scratch], OPENBLAS_NUM_THREADS=1)
    assert result.reasons[-1] == "no_gpu"


@pytest.mark.uninstrumented
def test_a_constructor_does_not_wait_long_for_a_start_up_that_it_blocks(shim, program, slow_cpu):
    calls = f"-DSLOW_CALLS={CALLS_BEFORE_START_UP + 1}"
    plugin = program("plugin.c", "-shared", "-DAT_LOAD", calls, "-lopenblas")
    result = shim.run(program("plugin_host.c", "-ldl"), plugin, also=slow_cpu)
    assert [record["reason"] for record in result.trace if record["n"] == 500] == ["start_up"]


@pytest.mark.uninstrumented
@pytest.mark.parametrize("scenario", ["one_ends", "none_ends", "one_ends with_child"])
def test_workers_take_turns_to_start(shim, program, slow_cpu, scenario):
    shutil.copy(program("slow_driver.c", "-shared"), shim.scratch / "libcuda.so.1")
    name, *options = scenario.split()
    command = program("workers.c"), name, CALLS_BEFORE_START_UP + 1, *options
    result = shim.run(*command, also=slow_cpu, libraries=[shim.scratch], OPENBLAS_NUM_THREADS=1)
    assert result.stdout.split() == ["starting"] * 3 + ["waiting", "starting"]


def test_a_lone_call_that_would_gain_does_not_start_cuda(shim, product, slow_cpu):
    """The second call is predicted to take 0.4 s."""
    result = shim.run(product, 128, 256, also=slow_cpu, FAKE_CUDA_LOG="cuda.log")
    assert result.reasons == ["cpu_faster", "start_up"]
    assert result.trace[1]["cpu_seconds"] > 0.3
    assert not result.cuda_calls


def test_a_call_that_would_outlast_start_up_waits_for_it(shim, product, slow_cpu):
    result = shim.run(product, 128, 500, also=slow_cpu)
    assert result.routes == ["cpu", "gpu"]
    assert result.trace[1]["start_up_seconds"] > 0


def test_a_gpu_that_proves_slow_loses_its_calls(shim, slow_cpu):
    """A forced sgemm starts CUDA."""
    shim.needs_fake()
    cases = ["sgemm:NN:2:2:2:0"] + ["dgemm:NN:128:128:128:0"] * 7
    options = {"also": slow_cpu, "sgemm_mode": "gpu", "FAKE_CUDA_SLOW_DEVICE": 0}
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


def test_reproducible_routes_ignore_timings(shim, product, slow_cpu):
    result = shim.run(product, *[140] * 5, also=slow_cpu, reproducible="on")
    assert result.reasons == ["cpu_faster"] * 5
