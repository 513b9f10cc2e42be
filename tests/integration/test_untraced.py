"""Without a trace, an entry point computes a call's volume itself, and forwards a small call at
once. Users run that way, so these tests read the routes from the fake CUDA's log instead."""

import json

import pytest
from clients import blas, lapack

BLAS_ON_CPU = {f"{op}_mode": "cpu" for op in blas.SIGNATURES}


def check_routes(shim, interface, letter, routines, **settings):
    shim.needs_fake()
    untraced = {"trace": None, "FAKE_CUDA_LOG": "cuda.log", "OPENBLAS_NUM_THREADS": 1}
    result = shim.client(
        "threshold_calls.py", interface, letter, min_size=12, **untraced, **settings
    )
    calls = [json.loads(line) for line in result.stdout.splitlines()]
    assert not result.trace
    assert [call for call in calls if call["on_gpu"] != call["is_large"]] == []
    expected = {
        (name, on_gpu) for name in routines if name[0] == letter for on_gpu in (False, True)
    }
    assert {(call["routine"], call["on_gpu"]) for call in calls} == expected


@pytest.mark.parametrize("letter", "sdcz")
def test_blas_calls_reach_the_gpu_from_the_threshold_up(shim, letter):
    check_routes(shim, "blas", letter, blas.ROUTINES, cpu_share=0)


@pytest.mark.parametrize("letter", "sdcz")
def test_lapack_calls_reach_the_gpu_from_the_threshold_up(shim, letter):
    check_routes(shim, "lapack", letter, lapack.ROUTINES, **BLAS_ON_CPU)
