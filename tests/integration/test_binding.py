"""Each call that stays on the CPU reaches the library that it would have reached without us."""

import platform
import shutil

import pytest
from harness import REFERENCE_BLAS, SYSTEM_LIBRARIES


def test_numpy_and_scipy_are_both_offloaded(shim):
    result = shim.client("numpy_and_scipy.py", "both_libraries", min_size=64)
    assert result.field("routine") == ["dgemm", "dgemm", "dtrsm"] * 2
    assert result.routes == ["cpu"] * 3 + ["gpu"] * 3


def test_numpy_and_scipy_keep_their_own_libraries(shim):
    result = shim.client("numpy_and_scipy.py", "own_libraries")
    assert result.routes == ["cpu"] * 2
    assert result.stdout == shim.client("numpy_and_scipy.py", "own_libraries", preload=False).stdout


def test_threadpoolctl_sees_no_difference(shim):
    result = shim.client("numpy_and_scipy.py", "thread_pools", min_size=64)
    assert result.routes == ["gpu", "cpu"]
    assert result.stdout == shim.client("numpy_and_scipy.py", "thread_pools", preload=False).stdout


@pytest.mark.parametrize("widths", [(32, 64), (64, 32, 64)])
@pytest.mark.parametrize("close", [None, 1])
def test_plugins_with_either_integer_width(shim, program, widths, close):
    def plugin(width):
        integer = "-DINTEGER=" + {32: "int", 64: "long"}[width]
        return program(
            "plugin.c", "-shared", integer, program("talking_blas.c", "-shared", integer)
        )

    host = program("plugin_host.c", "-ldl")
    result = shim.run(host, *map(plugin, widths), min_size=20, CLOSE=close)
    assert result.reasons == ["small", "large", "small"] * len(widths)
    assert result.routes == ["cpu", "gpu", "cpu"] * len(widths)
    heard = [line.split(" lengths")[0] for line in result.stdout.splitlines()]
    assert heard == [f"{width}-bit NN n={n}" for width in widths for n in (5, 1)]


def test_plugins_on_debians_two_reference_builds(shim, program):
    wide = SYSTEM_LIBRARIES / "blas64/libblas64.so.3"
    shim.needs(wide.exists(), "libblas64-3")
    plugins = [
        program("plugin.c", "-shared", REFERENCE_BLAS / "libblas.so.3"),
        program("plugin.c", "-shared", "-DINTEGER=long", wide),
    ]
    host = program("plugin_host.c", "-ldl")
    result = shim.run(host, *plugins, mode="gpu", libraries=[REFERENCE_BLAS, wide.parent])
    assert result.routes == ["gpu"] * 6


@pytest.mark.parametrize("traced", [True, False])
def test_fortran_string_lengths_reach_the_library(shim, program, traced):
    shim.needs(shutil.which("gfortran"), "gfortran")
    caller = program("string_lengths.f90", program("talking_blas.c", "-shared"))
    result = shim.run(caller, min_size=20, **({} if traced else {"trace": None}))
    assert result.stdout.splitlines() == ["32-bit NN n=4 lengths 12 3"] * 2
    assert result.routes == (["cpu", "cpu", "gpu"] if traced else [])


@pytest.mark.uninstrumented
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the caller is in x86-64 assembly")
def test_the_slots_of_missing_string_lengths_are_never_written(shim, program):
    caller = program("missing_lengths.c", program("talking_blas.c", "-shared"))
    result = shim.run(caller, min_size=20, trace=None)
    assert [line.split()[2] for line in result.stdout.splitlines()] == ["n=4", "n=4"]


@pytest.mark.parametrize(
    ("source", "arguments"),
    [("jumping_handler.c", []), ("jumping_handler.c", ["cblas"]), ("throwing_handler.cpp", [])],
)
def test_an_invalid_call_goes_to_the_programs_handler(shim, program, source, arguments):
    result = shim.run(program(source), *arguments, min_size=20)
    assert result.stdout == "DGEMM 8\n"
    assert result.reasons == ["invalid", "large"]
    assert result.routes == ["cpu", "gpu"]


@pytest.mark.parametrize(("min_size", "reason"), [(20, "large"), (100, "small")])
def test_a_cblas_call_served_by_fortran_counts_once(shim, program, min_size, reason):
    shim.needs(REFERENCE_BLAS.exists(), "libblas3")
    caller = program("jumping_handler.c", REFERENCE_BLAS / "libblas.so.3")
    result = shim.run(caller, "cblas", min_size=min_size, libraries=[REFERENCE_BLAS])
    assert result.reasons == ["invalid", reason]


def test_the_fallback_makes_gemmt_from_gemm(shim, program):
    library = program("talking_blas.c", "-shared")
    result = shim.client("special_values.py", "gemmt_with_no_library_of_its_own", cpu_blas=library)
    assert result.routes == ["cpu"] * 2
    assert [line.split(" n=")[0] for line in result.stdout.splitlines()] == ["32-bit NN"] * 2
