"""cuBLASXt in place of our pipeline, and the CPU beside it."""

import pytest

pytestmark = pytest.mark.threads


@pytest.mark.parametrize(("largest", "tile"), [(40, 16), (150, "auto")])
def test_cublasxt_serves_every_routine_that_it_has(shim, largest, tile):
    result = shim.client(
        "random_calls.py", 7, 240, largest, mode="gpu", engine="cublasxt", tile=tile
    )
    assert result.routes == ["gpu"] * 240
    for record in result.trace:
        assert record["engine"] == (
            "tiles" if record["routine"].endswith(("gemmt", "v")) else "cublasxt"
        )


def test_cublasxt_gets_each_card_once(shim, product):
    shim.needs_fake()
    fake = {"FAKE_CUDA_DEVICES": 3, "FAKE_CUDA_LOG": "cuda.log"}
    result = shim.run(product, 9, 20, mode="gpu", engine="cublasxt", gpus="2,0,0", tile=2, **fake)
    assert result.field("gpus") == [[0, 2]] * 2
    assert result.cuda_calls["cublasXtDgemm"] == result.cuda_calls["cublasXtDestroy"] == 2
    assert not result.cuda_calls["cuCtxCreate_v2"]


def test_cublasxt_is_passed_over_where_a_pitch_is_too_long(shim):
    result = shim.client(
        "special_values.py", "huge_leading_dimension", mode="gpu", engine="cublasxt"
    )
    assert result.field("engine") == ["tiles"]


def test_a_dead_gpu_under_cublasxt_leaves_the_work_to_the_others(shim, product):
    shim.needs_fake()
    fake = {"FAKE_CUDA_DEVICES": 3, "FAKE_CUDA_FAIL_DEVICE": 0, "FAKE_CUDA_FAIL_AT": 6}
    result = shim.run(product, 30, 30, mode="gpu", engine="cublasxt", tile=4, quiet=False, **fake)
    assert result.field("gpus") == [[1, 2]] * 2


@pytest.mark.slow_under_asan
def test_cublasxt_is_passed_over_where_it_would_lose_precision(shim):
    options = {"mode": "gpu", "engine": "cublasxt", "NVIDIA_TF32_OVERRIDE": 1}
    result = shim.client("special_values.py", "full_precision", **options)
    assert result.field("engine") == ["tiles"] * 4


@pytest.mark.parametrize("engine", ["tiles", "cublasxt"])
def test_the_cpu_takes_its_share_of_gemm_alone(shim, engine):
    options = {"mode": "gpu", "tile": 16, "engine": engine, "cpu_share": "40%"}
    result = shim.client("random_calls.py", 8, 120, 60, **options)
    assert result.routes == ["gpu"] * 120
    for record in result.trace:
        is_shared = record["routine"].endswith("gemm") and max(record["m"], record["n"]) > 1
        assert (record["cpu_share"] > 0) == is_shared
        assert record["cpu_share"] + sum(record["shares"]) == pytest.approx(1, abs=1e-4)


def test_the_cpus_share_does_not_cross_the_link(shim, product):
    (record,) = shim.run(product, 80, mode="gpu", cpu_share=0.25).trace
    assert (record["cpu_share"], record["bytes_down"]) == (0.25, 8 * 80 * 60)


@pytest.mark.parametrize(("ratio", "shared"), [(2, False), (64, True)])
def test_by_default_the_cpu_helps_only_with_weak_double_precision(
    shim, manual_system_clock, slow_cpu, ratio, shared
):
    shim.needs_fake()
    cases = ["sgemm:NN:200:200:200:1"] + ["dgemm:NN:200:200:200:1"] * 3
    fake = {"FAKE_CUDA_DOUBLE_RATIO": ratio, "FAKE_CUDA_SLOW_DEVICE": 0 if shared else None}
    also = [manual_system_clock, slow_cpu[1]]
    result = shim.client("calls.py", *cases, also=also, min_size=100, **fake)
    single, trial, *_, tuned = result.field("cpu_share")
    assert single == 0
    assert 0 < trial < 0.02 < tuned if shared else trial == tuned == 0
