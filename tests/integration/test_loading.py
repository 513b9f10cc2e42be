"""The library's presence, in processes that can and cannot use a GPU."""

import shutil
import subprocess

import pytest
from clients import lapack
from clients.blas import ROUTINES
from harness import HERE


def tool_output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_exports_every_spelling_and_nothing_else(build):
    exported = tool_output(
        "nm", "-D", "--defined-only", "--format=just-symbols", build / "libblas.so"
    )
    assert set(exported.split()) == {
        prefix + name + suffix
        for name in [f"{x}_" for x in ROUTINES + lapack.ROUTINES] + [f"cblas_{x}" for x in ROUTINES]
        for prefix in ("", "scipy_")
        for suffix in ("", "64_")
    }


@pytest.mark.uninstrumented
def test_needs_only_libc_and_cannot_pass_for_the_system_blas(build):
    lines = tool_output("objdump", "-p", build / "libblas.so").splitlines()
    needed = {line.split()[1] for line in lines if "NEEDED" in line}
    assert "libc.so.6" in needed
    assert needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    assert [line.split()[1] for line in lines if "SONAME" in line] == ["libblasx.so"]


@pytest.mark.uninstrumented
def test_a_program_without_blas_calls_notices_nothing(shim, program):
    bystander = program("bystander.c", "-Wl,--as-needed")
    plain = set(shim.run(bystander, preload=False).stdout.splitlines())
    preloaded = set(shim.run(bystander, mode="nonsense").stdout.splitlines())
    assert "threads 1" in plain
    assert preloaded == plain | {"libblas.so"}
    assert not list(shim.scratch.iterdir())


@pytest.mark.uninstrumented
def test_a_program_without_blas_calls_opens_only_the_library(shim, program):
    shim.needs(shutil.which("strace"), "strace")
    bystander = program("bystander.c", "-Wl,--as-needed")

    def paths(*options):
        command = ["strace", "-e", "trace=%file,%process", *options, bystander]
        log = shim.run(*command, preload=False, quiet=False).stderr
        return {line.split('"')[1] for line in log.splitlines() if '"' in line}

    library = str(shim.build / "libblas.so")
    assert paths("-E", f"LD_PRELOAD={library}") - paths() == {library}


def test_small_calls_never_start_cuda(shim, product):
    shim.needs_fake()
    result = shim.run(product, 4, 100, FAKE_CUDA_LOG="cuda.log")
    assert result.reasons == ["small", "small"]
    assert not result.cuda_calls


@pytest.fixture(params=["hidden", "none", "unusable driver"])
def no_gpu(request, shim):
    if request.param == "hidden":
        return {"CUDA_VISIBLE_DEVICES": ""}
    if request.param == "none":
        shim.needs_fake()
        return {"FAKE_CUDA_DEVICES": 0}
    (shim.scratch / "libcuda.so.1").write_text("not a library")
    return {"libraries": [shim.scratch]}


def test_without_a_gpu_the_cpu_serves_silently(shim, product, no_gpu):
    result = shim.run(product, 200, min_size=100, **no_gpu)
    assert (result.routes, result.reasons) == (["cpu"], ["no_gpu"])


def test_without_a_gpu_mode_gpu_warns_once(shim, product, no_gpu):
    result = shim.run(product, 20, 30, mode="gpu", quiet=False, **no_gpu)
    assert result.reasons == ["no_gpu"] * 2
    assert "mode = gpu" in result.only_warning()


@pytest.fixture
def linked_to_shim(shim, program, build):
    runtime = filter(None, [shim.sanitizer_runtime])
    return program("product.c", *runtime, f"-L{build}", "-lblas", f"-Wl,-rpath,{build}")


def test_a_program_linked_to_the_shim_gets_openblas(shim, linked_to_shim):
    options = {"preload": False, "quiet": False, "min_size": 20}
    result = shim.run(linked_to_shim, 5, 40, LD_DEBUG="files", **options)
    assert result.routes == ["cpu", "gpu"]
    assert "file=libopenblas.so.0" in result.stderr
    assert "blasx: " not in result.stderr


def test_cpu_blas_names_the_fallback(shim, linked_to_shim, program):
    library = program("talking_blas.c", "-shared")
    result = shim.run(linked_to_shim, 5, preload=False, cpu_blas=library)
    assert result.stdout.startswith("32-bit NN n=5")


@pytest.mark.parametrize("library", ["/no/such.so", "libnosuch.so", "libm.so.6", HERE, "ourselves"])
def test_a_bad_cpu_blas_is_named_and_passed_over(shim, linked_to_shim, library):
    library = shim.build / "libblas.so" if library == "ourselves" else library
    result = shim.run(linked_to_shim, 5, 6, preload=False, quiet=False, cpu_blas=library)
    assert f'BLASX_CPU_BLAS: ignoring cpu_blas = "{library}"' in result.only_warning()
    assert result.routes == ["cpu", "cpu"]


def test_with_no_blas_anywhere_the_result_is_still_right(shim, linked_to_shim):
    for name in ("libopenblas.so.0", "libopenblas.so", "libblas.so.3"):
        (shim.scratch / name).write_text("not a library")
    result = shim.run(linked_to_shim, 5, 70, preload=False, quiet=False, libraries=[shim.scratch])
    assert "install OpenBLAS" in result.only_warning()
    assert result.routes == ["cpu", "cpu"]


def test_two_copies_of_the_shim_do_not_pass_a_call_back_and_forth(shim, linked_to_shim):
    copy = shutil.copy(shim.build / "libblas.so", shim.scratch)
    preloads = f"{shim.sanitizer_runtime} {copy} {shim.build}/libblas.so"
    assert set(shim.run(linked_to_shim, 5, LD_PRELOAD=preloads).routes) == {"cpu"}


def test_calls_before_and_after_main(shim, program):
    result = shim.run(program("outside_main.c"), mode="gpu")
    assert result.field("n") == [40, 50, 50, 60]
    assert result.reasons == ["mode_gpu", "mode_gpu", "exiting", "exiting"]
    assert result.routes == ["gpu", "gpu", "cpu", "cpu"]


def test_the_first_call_may_come_from_an_exit_handler(shim, program):
    result = shim.run(program("outside_main.c"), mode="gpu", ONLY_AT_EXIT=1)
    assert result.routes == ["gpu", "cpu", "cpu"]


def test_the_first_call_may_come_while_a_plugin_is_loading(shim, program):
    plugin = program("plugin.c", "-shared", "-DAT_LOAD", "-lopenblas")
    result = shim.run(program("plugin_host.c", "-ldl"), plugin, mode="gpu")
    assert result.routes == ["gpu"] * 4
