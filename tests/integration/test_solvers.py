"""LAPACK on the GPU has LAPACK's accuracy."""

import json

import pytest
from clients import lapack, matrices
from harness import SOLVERS_ON_GPU

THRESHOLD = 30
GIVEN_UP = {"breakdown", "not_finite", "inaccurate"}
# What LAPACK itself would rescale.
RESCALED = ("gels", "gelsd", "ev", "evd", "evr", "gvd", "gesdd", "gesvd")


def measured(shim, letter, kinds, max_variants, sizes, **settings):
    arguments = [letter, ",".join(kinds), max_variants, *sizes.split()]
    result = shim.client("solver_calls.py", *arguments, **SOLVERS_ON_GPU, **settings)
    calls = [json.loads(line) for line in result.stdout.splitlines()]
    assert [call for call in calls if not call["worst"] < THRESHOLD] == []
    return calls


@pytest.mark.parametrize("letter", "sdcz")
def test_every_option_in_every_spelling(shim, letter):
    sizes = "1,1,1 7,5,2 5,9,6" + (" 300,270,1 130,200,70" if shim.on_gpu else "")
    calls = measured(shim, letter, matrices.EASY, 99, sizes)
    assert {call["reason"] for call in calls} == {"mode_gpu"}
    assert {call["routine"] for call in calls} == {x for x in lapack.ROUTINES if x[0] == letter}


def test_matrices_of_several_panels_and_slots(shim):
    calls = measured(shim, "d", matrices.EASY, 2, "560,530,3", SOLVERS="gesv posv orgqr")
    assert [call["reason"] for call in calls] == ["mode_gpu"] * 4


@pytest.mark.parametrize("letter", "dc")
def test_several_blocks_of_reflectors(shim, letter):
    calls = measured(shim, letter, matrices.EASY, 2, "270,262,2", SOLVERS="orgqr gels")
    assert [call["reason"] for call in calls] == ["mode_gpu"] * 3


@pytest.mark.parametrize("letter", "sz")
@pytest.mark.parametrize("case", ["values_alone", "values_of_regular_matrices"])
def test_values_alone_of_several_blocks(shim, letter, case):
    order = 2100 if shim.on_gpu else 530
    result = shim.client("solver_contract.py", case, ORDER=order, LETTER=letter, **SOLVERS_ON_GPU)
    assert set(result.reasons) == {"mode_gpu", "workspace_query"}


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("group", ["REGULAR", "SINGULAR", "EXTREME"])
def test_hard_matrices(shim, letter, group):
    sizes = "6,5,2 100,140,6 260,150,1" if shim.on_gpu else "12,20,6 30,16,1"
    for call in measured(shim, letter, getattr(matrices, group), 2, sizes):
        is_rescaled = group == "EXTREME" and call["routine"].endswith(RESCALED)
        can_break = group == "SINGULAR" and not call["routine"].endswith(
            (*RESCALED[1:], "qr", "qrf")
        )
        allowed = {"badly_scaled" if is_rescaled else "mode_gpu"}
        # cuSOLVER cannot bear a reduced problem that is graded down to underflow, and where all
        # elements are equal its errors add up.
        is_graded_twice = call["kind"] == "graded" and call["routine"].endswith("gvd")
        if can_break or is_graded_twice or call["kind"] == "ones":
            allowed |= GIVEN_UP
        # The norm of the inverse counts too, and a unit triangle is never scaled.
        if call["routine"].endswith("con") and group != "REGULAR":
            allowed |= {"badly_scaled"}
        assert call["reason"] in allowed, call


@pytest.mark.parametrize("letter", "sdcz")
def test_columns_whose_squares_underflow(shim, letter):
    kinds = [f"weak={power}" for power in (0.45, 0.515, 0.54, 0.57, 0.98, 1.03)]
    sizes = "6,5,1 200,150,1" if shim.on_gpu else "6,5,1"
    calls = measured(shim, letter, kinds, 1, sizes)
    assert {call["reason"] for call in calls if call["kind"] == kinds[0]} == {"mode_gpu"}
    for call in calls:
        is_estimate = call["routine"].endswith("con")
        assert call["reason"] in {"mode_gpu", "badly_scaled" if is_estimate else ""} | GIVEN_UP


@pytest.mark.parametrize("letter", "sdcz")
def test_small_matrices_of_whole_numbers_and_low_rank(shim, letter):
    sizes = "4,4,1 6,6,1 3,5,2 " * (100 if shim.on_gpu else 3)
    calls = measured(shim, letter, ["whole"], 1, sizes, SOLVERS="gesdd gelsd syevd")
    assert sum(call["reason"] == "mode_gpu" for call in calls) > 0.95 * len(calls)


@pytest.mark.parametrize("letter", "sz")
def test_the_svd_is_accurate_on_both_sides_of_where_gesvdp_perturbs(shim, letter):
    kinds = [f"condition={power / 20}" for power in range(6, 22)]
    sizes = "9,9,1 200,200,1 90,250,1" if shim.on_gpu else "12,20,1"
    calls = measured(shim, letter, kinds, 2, sizes, SOLVERS="gesdd gelsd")
    assert {call["reason"] for call in calls} == {"mode_gpu"}


def test_a_matrix_on_which_gesvdp_fails_is_no_fault_of_the_gpu(shim):
    calls = measured(shim, "d", ["steep"], 4, "4,4,1 5,5,1", SOLVERS="gesdd")
    assert [call["reason"] for call in calls] == ["mode_gpu"] * 8


def test_numpy_and_scipy(shim):
    result = shim.client("linalg.py", **SOLVERS_ON_GPU)
    # SciPy tries Cholesky first on any symmetric matrix.
    assert set(result.reasons) - {"breakdown"} == {"mode_gpu", "workspace_query"}
    on_gpu = {record["routine"]: record["engine"] for record in result.trace if record["gpus"]}
    expected = "gesv getrf getrs getri potrf potrs trtrs geqrf orgqr gelsd syevd syevr sygvd gesdd"
    assert {on_gpu.get(f"d{op}") for op in expected.split()} == {"cusolver"}


@pytest.mark.uninstrumented
def test_a_solver_that_is_refused_again_and_again_takes_no_more_memory(shim, program):
    options = {"mode": "gpu", "device_memory": "512K", "OPENBLAS_NUM_THREADS": 1}
    result = shim.run(program("repeated_solver.c"), quiet=False, **options)
    assert set(result.reasons) == {"no_memory"}
    assert int(result.stdout) < 1000
